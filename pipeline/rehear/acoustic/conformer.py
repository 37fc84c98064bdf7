"""The Conformer encoder (Gulati et al. 2020), with PowerConv as a choice of convolution module.

Shapes: B utterances, T frames, D width, H heads. `valid` is [B, T, 1], and 0 on padding. Padding is zeroed
before each convolution and hidden from attention, so it never changes an utterance's output.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rehear.config.schema import ConformerShape
from rehear.training.dropout import Dropout

SUBSAMPLING = 4


def frame_mask(lengths: Tensor, like: Tensor) -> Tensor:
    """`valid` for a tensor whose first two dimensions are B and T."""
    return (torch.arange(like.shape[1], device=like.device) < lengths[:, None]).to(like.dtype)[..., None]


class SubsamplingBlock(nn.Module):
    """Halves time and frequency. Channels come last, where CPU convolutions are fastest."""

    def __init__(self, bins: int, channels_in: int, channels: int, dropout: float) -> None:
        super().__init__()
        self.bins = (bins + 1) // 2
        self.conv = nn.Conv2d(channels_in, channels, 3)
        self.norm = nn.LayerNorm([self.bins, channels])
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:  # x: [B, T, bins, channels]
        x = x * frame_mask(lengths, x)[..., None]
        weight = self.conv.weight.to(memory_format=torch.channels_last)
        x = F.conv2d(x.permute(0, 3, 1, 2), weight, self.conv.bias, stride=2, padding=1).permute(0, 2, 3, 1)
        return self.dropout(F.leaky_relu(self.norm(x), inplace=True)), (lengths + 1) // 2


class FeedForward(nn.Sequential):
    def __init__(self, shape: ConformerShape) -> None:
        super().__init__(
            nn.LayerNorm(shape.width),
            nn.Linear(shape.width, shape.feed_forward),
            nn.GELU(),
            Dropout(shape.dropout),
            nn.Linear(shape.feed_forward, shape.width),
        )


class RelativeAttention(nn.Module):
    """Self-attention with relative positions (Dai et al. 2019, section 3.3), within windows if set.

    The windows of every other layer are `shifted` by half, so that context crosses their borders.
    """

    def __init__(self, shape: ConformerShape, shifted: bool) -> None:
        super().__init__()
        self.heads, self.window = shape.heads, shape.window
        self.shift = shape.window // 2 if shape.window and shifted else 0
        self.norm = nn.LayerNorm(shape.width)
        self.query = nn.Linear(shape.width, shape.width, bias=False)
        self.key = nn.Linear(shape.width, shape.width, bias=False)
        self.value = nn.Linear(shape.width, shape.width, bias=False)
        self.position = nn.Linear(shape.width, shape.width, bias=False)
        self.content_bias = nn.Parameter(torch.zeros(shape.heads, 1, 1, shape.width // shape.heads))
        self.position_bias = nn.Parameter(torch.zeros_like(self.content_bias))
        self.dropout = Dropout(shape.dropout)
        self.out = nn.Linear(shape.width, shape.width)

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        batch, frames, width = x.shape
        window = self.window or frames
        margins = (0, 0, self.shift, -(frames + self.shift) % window)
        windows = F.pad(self.norm(x), margins).view(-1, window, width)
        context = self._attend(windows, F.pad(valid, margins).view(-1, 1, window))
        return self.out(context.reshape(batch, -1, width)[:, self.shift : self.shift + frames])

    def _attend(self, x: Tensor, valid: Tensor) -> Tensor:
        # Written out, because on a CPU in bf16 it is three times as fast as scaled_dot_product_attention.
        batch, frames, width = x.shape
        query, key, value = (  # [H, B, T, D / H]
            projection(x).view(batch, frames, self.heads, -1).permute(2, 0, 1, 3).contiguous()
            for projection in (self.query, self.key, self.value)
        )
        scale = query.shape[-1] ** -0.5
        positions = self.position(_sinusoids(frames, width, x.device)).view(2 * frames, self.heads, -1)
        by_distance = (query + self.position_bias.to(query)).flatten(1, 2) @ positions.permute(1, 2, 0)
        # Row i holds distances -T to T - 1, and key j is at distance j - i: each row starts one earlier.
        by_key = by_distance.as_strided(
            (self.heads * batch, frames, frames), (2 * frames * frames, 2 * frames - 1, 1), frames
        )
        query = (query + self.content_bias.to(query)).flatten(0, 1)
        scores = torch.baddbmm(by_key, query, key.flatten(0, 1).mT, beta=scale, alpha=scale)
        scores += ((valid - 1) * 1e30).repeat(self.heads, 1, 1)
        context = self.dropout(scores.softmax(-1, dtype=scores.dtype)) @ value.flatten(0, 1)
        return context.view_as(value).permute(1, 2, 0, 3)


def _sinusoids(frames: int, width: int, device: torch.device) -> Tensor:
    """[2 * frames, width]: encodings of the distances from -frames up."""
    rates = 10_000 ** -(torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(-frames, frames, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class DepthwiseConv(nn.Module):
    """Over time, keeping the length. As a channels-last Conv2d it is three times as fast as Conv1d."""

    def __init__(self, shape: ConformerShape) -> None:
        super().__init__()
        kernel, padding = (shape.kernel, 1), (shape.kernel // 2, 0)
        self.conv = nn.Conv2d(shape.width, shape.width, kernel, padding=padding, groups=shape.width)

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        return self.conv((x * valid).mT[..., None]).squeeze(-1).mT


class ConformerConv(nn.Module):
    def __init__(self, shape: ConformerShape) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.LayerNorm(shape.width), nn.Linear(shape.width, 2 * shape.width), nn.GLU()
        )
        self.depthwise = DepthwiseConv(shape)
        self.out = nn.Sequential(nn.LayerNorm(shape.width), nn.GELU(), nn.Linear(shape.width, shape.width))

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        return self.out(self.depthwise(self.gate(x), valid))


class PowerConv(nn.Module):
    """One half of a projection, convolved over time, gates the other half."""

    def __init__(self, shape: ConformerShape) -> None:
        super().__init__()
        self.expand = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, 2 * shape.width))
        self.norm = nn.LayerNorm(shape.width)
        self.depthwise = DepthwiseConv(shape)
        self.dropout = Dropout(shape.dropout)
        self.out = nn.Linear(shape.width, shape.width)

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        v1, v2 = self.expand(x).chunk(2, dim=-1)
        return self.out(self.dropout(v1 * self.depthwise(self.norm(v2), valid)))


class ConformerLayer(nn.Module):
    def __init__(self, shape: ConformerShape, shifted: bool) -> None:
        super().__init__()
        self.feed_forward_in = FeedForward(shape)
        self.attention = RelativeAttention(shape, shifted)
        self.convolution = PowerConv(shape) if shape.convolution == "powerconv" else ConformerConv(shape)
        self.feed_forward_out = FeedForward(shape)
        self.dropout = Dropout(shape.dropout)
        self.norm = nn.LayerNorm(shape.width)

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        x = x.add(self.dropout(self.feed_forward_in(x)), alpha=0.5)
        x = x + self.dropout(self.attention(x, valid))
        x = x + self.dropout(self.convolution(x, valid))
        x = x.add(self.dropout(self.feed_forward_out(x)), alpha=0.5)
        return self.norm(x)


class Conformer(nn.Module):
    def __init__(self, bins: int, shape: ConformerShape) -> None:
        super().__init__()
        self.pool = nn.AvgPool1d(shape.pool_bins, ceil_mode=True) if shape.pool_bins > 1 else nn.Identity()
        first = SubsamplingBlock(-(-bins // shape.pool_bins), 1, shape.channels[0], shape.dropout)
        second = SubsamplingBlock(first.bins, *shape.channels, shape.dropout)
        self.front = nn.ModuleList([first, second])
        self.project = nn.Linear(second.bins * shape.channels[1], shape.width)
        self.layers = nn.ModuleList(ConformerLayer(shape, index % 2 == 1) for index in range(shape.layers))

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From [B, 4 T, bins] to [B, T, D], with the new lengths."""
        x = self.pool(features)[..., None]
        for block in self.front:
            x, lengths = block(x, lengths)
        x = self.project(x.flatten(2))
        valid = frame_mask(lengths, x)
        for layer in self.layers:
            x = layer(x, valid)
        return x, lengths
