# A nightly campaign in four shards, merged into one report.
name: Campaign
on:
  schedule:
    - cron: "29 1 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  fuzz:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked --path cli
      - run: >
          shadersmith fuzz --time 30m --seed ${{ github.run_id }} --shard ${{ matrix.shard }}/4
          --known corpus/regressions
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: findings-${{ matrix.shard }}
          path: findings
  report:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked --path cli
      - uses: actions/download-artifact@v5
        with:
          pattern: findings-*
          path: findings
      - run: shadersmith report findings -o report.html --sarif report.sarif
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report.*
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: report.sarif
          category: shadersmith
