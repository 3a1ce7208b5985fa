# A matrix of three shards, and a job that merges them. The plan is at the top of the repository,
# and the runners have checkjail on their PATH.
name: compare

on: workflow_dispatch

permissions:
  contents: read

jobs:
  shard:
    runs-on: [self-hosted, linux]
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: |
          mkdir -p results
          checkjail compare plan.toml --shard "$SHARD/3" --csv "results/$SHARD.csv"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: results/

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: results
      - run: checkjail compare plan.toml --from results --html report.html
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report.html
