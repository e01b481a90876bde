#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120

# One run on 8 ranks. Submit it again to go on after its time has run out.
# For GPUs, ask for them above, start one rank for each, and give experiment=champion_gpu in place of the sizes.
run=runs/ranks
if [ -e "$run/config.yaml" ]; then
  settings="resume=$run"
else
  settings="experiment=champion games=10_000_000 td.games_per_round=2400 optim.batch_size=32768 out=$run"
fi

# After the signal, torchrun waits this many seconds for the run to end its round and save.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=110

# Rank 0 is on the first node, which is the only one that needs the folder.
first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" bash -c "exec torchrun --nnodes=$SLURM_NNODES --node-rank=\$SLURM_NODEID --nproc-per-node=$SLURM_CPUS_PER_TASK \
  --master-addr=$first --master-port=29500 -m rlgames train $settings threads=1"
