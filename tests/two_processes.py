"""Run under torchrun: each process compares the summed gradients with those that it finds alone."""

import torch

from rehear.training.parallel import join_processes, leave_processes, sum_over_processes
from test_acoustic import small_task
from test_nlm import echo_task


def gradients():
    found = []
    # The last acoustic batches leave one process with nothing.
    acoustic = [small_task(batch_size=size, dropout=0, augment=None) for size in (3, 1)]
    for task in [*acoustic, echo_task()[0], echo_task(loss="softmax")[0]]:
        (loss := task.loss(0)).backward()
        found.append(sum_over_processes(loss, list(task.model.parameters())))
        found += [each.grad.to_dense() for each in task.model.parameters()]
    return found


alone = gradients()
join_processes(torch.device("cpu"))
assert torch.distributed.get_world_size() == 2
torch.testing.assert_close(gradients(), alone, rtol=1e-4, atol=1e-5)
leave_processes()
print("gradients agree")
