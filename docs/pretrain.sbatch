#!/usr/bin/env bash
# One arm of the paper recipe: `sbatch docs/pretrain.sbatch good`, from the project's folder with its
# environment active. srun starts a task for each GPU, and each is a rank.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@300
arm=${1:?give an arm: good, broken or twin}

# Five minutes before the limit: have the ranks save, and wait for that before queueing again.
trap 'out_of_time=1; scancel --signal=TERM "$SLURM_JOB_ID"' USR1
srun gramprobe fit --config "pretrain/$arm" --recipe paper --out "runs/$arm" \
    --corpus data/opensubtitles --treebank data/taiga \
    --trainer.num_nodes "$SLURM_JOB_NUM_NODES" --devices "$SLURM_NTASKS_PER_NODE" "${@:2}" &
wait $!
status=$?
if [ -n "${out_of_time:-}" ]; then
    wait $! || scontrol requeue "$SLURM_JOB_ID"
    exit
fi
exit $status
