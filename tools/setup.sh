# shellcheck shell=bash
# Installing dependencies and configuring build folders, for ./dev. Runs in the checkout's root.

build_packages=(
  ca-certificates g++ meson ninja-build pkg-config python3 python3-pip python3-venv
  doctest-dev
  libarchive-dev
  libavcodec-dev
  libavformat-dev
  libcpp-httplib-dev
  libcsv-dev
  libcurl4-openssl-dev
  libdeflate-dev
  libflatbuffers-dev
  libfmt-dev
  libgif-dev
  libheif-dev
  libhnswlib-dev
  libhwy-dev
  libjpeg-dev
  libjxl-dev
  liblcms2-dev
  libopencv-core-dev
  libopencv-imgcodecs-dev
  libopencv-imgproc-dev
  libpng-dev
  libpugixml-dev
  libprotozero-dev
  libraw-dev
  libssl-dev
  libswresample-dev
  libswscale-dev
  libtiff-dev
  libwebp-dev
  libyaml-cpp-dev
  nlohmann-json3-dev
)
# Independent implementations and tools that tests compare with or call.
test_packages=(
  curl
  ffmpeg
  jq
  libdlib-dev
  libimage-exiftool-perl
  libjxl-tools
  libonnx-testdata
  libtiff-tools
  parallel
  zstd
)
venv=$PWD/.deps/venv

say() { echo "dev: $*" >&2; }

# stage NAME COMMAND...: runs it, and adds its time to the file that FACEMILL_STAGE_TIMES names, if any.
stage() {
  local began=$SECONDS
  # shellcheck disable=SC2064  # The stage's name and start are meant to be fixed now; a failure is timed too.
  trap "note_time '$1' $began" EXIT
  "${@:2}"
  trap - EXIT
  note_time "$1" "$began"
}

note_time() { printf '%5d s  %s\n' $((SECONDS - $2)) "$1" >>"${FACEMILL_STAGE_TIMES:-/dev/null}"; }

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]; }

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

update_package_lists() {
  # One dead third-party source fails the update, and should not stop the build.
  [[ -n ${lists_updated:-} ]] || apt_get update || true
  lists_updated=yes
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt; going on as if it had: $*"
    return
  fi
  local name missing=()
  for name; do is_installed "$name" || missing+=("$name"); done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  update_package_lists
  apt_get install -y --no-install-recommends "${missing[@]}"
}

install_build_packages() {
  install_packages "${build_packages[@]}"
  # From 1.16, libheif's decoders are packages of their own.
  if is_installed libheif1 && dpkg --compare-versions "$(dpkg-query -W -f '${Version}' libheif1)" ge 1.16; then
    install_packages libheif-plugin-libde265 libheif-plugin-aomdec
  fi
}

# install_python_packages REQUIREMENTS_FILE: into .deps/venv, which then comes first on PATH.
install_python_packages() {
  local installed=$venv/${1##*/}
  if ! cmp -s "$1" "$installed"; then
    say "Installing $1 into .deps/venv"
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv" || return
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile --only-binary=:all: -r "$1" || return
    cp "$1" "$installed"
  fi
  export PATH=$venv/bin:$PATH
}

install_test_tools() {
  install_packages "${test_packages[@]}"
  # Ubuntu has these only as snaps.
  if grep -qsx ID=debian /etc/os-release; then install_packages chromium chromium-driver; fi
  if ! install_python_packages tests/requirements.txt; then
    say "pip failed, so the tests that compare with its packages will be skipped."
    install_packages python3-jsonschema python3-numpy python3-pil python3-pytest
  fi
}

# The newest version of clang-tidy, up to the one that the checks are chosen for. From 22 it passes over
# system headers, which makes it several times faster.
newest_llvm_version() {
  local version=22
  if ! is_installed "clang-tidy-$version"; then
    update_package_lists
    version=$(apt-cache pkgnames clang-tidy- | cut -d- -f3 | awk -v most="$version" '$1 <= most' | sort -n | tail -1)
  fi
  echo "$version"
}

find_nvcc() { command -v nvcc || command -v /usr/local/cuda/bin/nvcc; }

# The compute capabilities of this machine's GPUs that nvcc knows, such as "86,90". With none, the oldest
# that we support.
gpu_archs() {
  local archs
  archs=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -nu |
    grep -Fx "$("$(find_nvcc)" --list-gpu-code | sed 's/sm_//' | awk '$1 + 0 >= 75')" | paste -sd,) || true
  if [[ -z $archs ]]; then
    say "No usable card is here, so GPU code is built for Turing (T4, RTX 20). Newer cards compile it when they"
    say "first run it, if their driver is as new as the toolkit. To build for all: -Dgpu_archs=75,80,86,89,90,100,120"
  fi
  echo "${archs:-75}"
}

# configure FOLDER [MESON_OPTION...]
configure() {
  local folder=$1 again=()
  shift
  [[ ! -f $folder/build.ninja ]] || again=(--reconfigure)
  meson setup "${again[@]}" "$@" "$folder"
}

configure_for_this_machine() {
  local folder=$1 archs=()
  shift
  if find_nvcc >/dev/null && [[ $* != *-Dgpu_archs=* ]]; then archs=("-Dgpu_archs=$(gpu_archs)"); fi
  configure "$folder" "${archs[@]}" "$@"
}
