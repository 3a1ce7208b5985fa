#!/bin/sh
# An array of three shards. From the plan's folder, `sbatch schedulers/slurm.sh`, and when it ends:
#   checkjail compare plan.toml --from results
#SBATCH --job-name=checkjail-compare
#SBATCH --array=1-3
#SBATCH --cpus-per-task=4
#SBATCH --time=12:00:00
#SBATCH --requeue
mkdir -p results
exec checkjail compare plan.toml --jobs "$SLURM_CPUS_PER_TASK" \
  --shard "$SLURM_ARRAY_TASK_ID/3" --csv "results/$SLURM_ARRAY_TASK_ID.csv"
