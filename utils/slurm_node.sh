#!/usr/bin/env bash
# Runs a command beside a private one-node Slurm, which stops when the command ends. All of it lives in a
# temporary folder, so a real cluster is never touched. Needs Debian's slurm-wlm and munge.
#
#   utils/slurm_node.sh ./run.sh --set 'slurm={}'
set -euo pipefail

PATH=$PATH:/usr/sbin
for program in munged slurmctld slurmd; do
  command -v "$program" >/dev/null || {
    echo "error: $program is missing; install slurm-wlm and munge" >&2
    exit 1
  }
done

folder=$(mktemp -d /tmp/slurm.XXXXXX) # short, since it holds sockets
daemons=()
stop() {
  timeout 5 scancel --quiet --signal=KILL --full --me 2>/dev/null || true
  for _ in {1..50}; do # a job cannot end once the daemons are gone
    [[ -n $(timeout 5 squeue --noheader 2>/dev/null) ]] || break
    sleep 0.2
  done
  disown -a
  kill -KILL "${daemons[@]}" 2>/dev/null || true # they have no state worth saving
  rm -rf "$folder"
}
export SLURM_CONF=$folder/slurm.conf
trap stop EXIT

node=$(hostname -s)
port=$((10000 + 2 * (RANDOM % 5000)))
cat >"$SLURM_CONF" <<END
ClusterName=rehear
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=3
MailProg=/bin/true
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(getconf _NPROCESSORS_ONLN) RealMemory=1000000
PartitionName=main Nodes=$node Default=YES
END
mkdir "$folder/state" "$folder/spool"
(umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")

start() {
  "$@" >>"$folder/log" 2>&1 &
  daemons+=($!)
}
await() {
  for _ in {1..150}; do
    "$@" && return
    sleep 0.2
  done
  tail "$folder/log" >&2
  echo "error: Slurm did not start" >&2
  exit 1
}
is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

start munged --foreground --force --socket="$folder/munge.socket" --key-file="$folder/munge.key" \
  --pid-file="$folder/munged.pid" --seed-file="$folder/munged.seed"
await test -S "$folder/munge.socket"
start slurmctld -D
start slurmd -D -N "$node"
await is_idle

"$@"
