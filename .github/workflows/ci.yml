name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Let the command sandbox make user namespaces
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap socat
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm test
      - run: npm run test:install

  desktop:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04
            tests: test/window
          # Most of the other files need the sandbox of Linux or a POSIX shell.
          - os: macos-15
            tests: main-job chat scrolling connection rewind settings trace
          - os: windows-2025
            tests: main-job chat scrolling connection rewind settings trace
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Give Electron and commands their sandboxes, and a display
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap socat xvfb
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          Xvfb :9 -screen 0 1600x1000x24 &
          echo DISPLAY=:9 >> "$GITHUB_ENV"
      - name: Use a temporary folder without a short name in its path
        if: runner.os == 'Windows'
        run: echo "TEMP=$RUNNER_TEMP" >> "$GITHUB_ENV"
      - run: npm ci
      - run: npx install-electron
      - name: Test this system's disks and programs
        run: npx vitest run --project unit test/workspace/disks.test.ts test/commands/windows.test.ts
      - name: Run the window's tests in Electron
        run: npx vitest run --project window --no-file-parallelism ${{ matrix.tests }}
        env:
          JUNIOR_TEST_ELECTRON: "1"
      - name: Build the installers
        if: ${{ !cancelled() }}
        # A deb must name a home page.
        run: npm run package -- "-c.extraMetadata.homepage=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
        env:
          CSC_IDENTITY_AUTO_DISCOVERY: "false"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junior-${{ runner.os }}
          if-no-files-found: error
          path: |
            dist/*.AppImage
            dist/*.deb
            dist/*.dmg
            dist/*.exe
