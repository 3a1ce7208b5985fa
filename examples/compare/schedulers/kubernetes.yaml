# An Indexed Job of three shards. Its image has checkjail, the tasks' tools, and the plan's folder
# as /experiment. When it is complete, from there and with the same volume:
#   checkjail compare plan.toml --from results
apiVersion: batch/v1
kind: Job
metadata:
  name: checkjail-compare
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimit: 6
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: shard
          image: registry.example.com/experiment:1
          workingDir: /experiment
          command: [sh, -c]
          # The state is on the volume, so that a pod which replaces another goes on from its runs.
          args:
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              export XDG_STATE_HOME="$PWD/results/state"
              exec checkjail compare plan.toml --shard "$shard/3" --csv "results/$shard.csv"
          volumeMounts:
            - name: results
              mountPath: /experiment/results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: checkjail-results # ReadWriteMany
