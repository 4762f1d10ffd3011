name: test
on: [push, pull_request]

jobs:
  ros:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted, lyrical]
    container: ros:${{ matrix.distro }}-ros-base
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the dependencies, and Nav2
        run: |
          apt-get update
          rosdep update
          rosdep install --from-paths . --ignore-src -y
          apt-get install -y python3-venv ros-${{ matrix.distro }}-navigation2
      - run: make test

  python:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - python: "3.10"
            versions: numpy==1.21.5 scipy==1.8.0 Pillow==9.0.1 matplotlib==3.5.1 Cython==0.29.28
          - python: "3.14"
            versions: Cython
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install ${{ matrix.versions }} setuptools wheel pytest
      - run: pip install --no-build-isolation .
      - run: pytest
        working-directory: test
