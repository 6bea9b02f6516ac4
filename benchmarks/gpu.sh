#!/usr/bin/env bash
# Builds, tests, sanitizes and benchmarks the CUDA back end on this machine's GPU, with no network,
# and writes benchmarks/results/cuda.json. The time limits below add up to under ten minutes.
set -uo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}

skip() { echo "Skipped: $1."; exit 0; }
nvidia-smi -L 2>/dev/null | grep -q '^GPU' || skip "no NVIDIA GPU or driver was found"
PATH=$PATH:${CUDA_PATH:-/usr/local/cuda}/bin
command -v "${CUDACXX:-nvcc}" >/dev/null || skip "nvcc is not on the PATH"
"$python" -c "import cupy" || skip "CuPy is not installed"

folder=$PWD/build/gpu
site=$folder/site
rm -rf "$site" "$folder/logs" "$folder/ratios.json" && mkdir -p "$site" "$folder/logs"
cp -r python/respectra "$site" && rm -f "$site"/respectra/*.so
cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DRESPECTRA_CUDA=ON \
  -DCMAKE_CUDA_ARCHITECTURES=native -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$site/respectra" \
  -DPython_EXECUTABLE="$(command -v "$python")" -Dpybind11_DIR="$("$python" -m pybind11 --cmakedir)" &&
  timeout 170 cmake --build "$folder" --target _core _cuda -- --quiet || exit 1
export PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1 RESPECTRA_REQUIRE_GPU=1
unset RESPECTRA_CUDA_SHIM

# A failure does not stop the later steps: time on a GPU is too scarce for one fault a run.
step() {
  local name=$1 seconds=$2 outcome=passed
  shift 2
  timeout "$seconds" "$@" >"$folder/logs/$name.log" 2>&1 || outcome="failed with status $?"
  if grep -q "Device not supported" "$folder/logs/$name.log" || [[ $outcome == *" 127" ]]; then
    outcome=unavailable
  fi
  echo "$outcome" >"$folder/logs/$name.outcome"
  printf '\n== %s: %s\n%s\n' "$name" "$outcome" "$(tail -n 20 "$folder/logs/$name.log" | cut -c-220)"
}

pytest=("$python" -m pytest -q --tb=short -p no:cacheprovider)
step tests 170 "${pytest[@]}" tests/cuda &
step contracts 170 "${pytest[@]}" -p tests.cuda.everywhere tests/contracts &
for tool in memcheck racecheck synccheck; do
  # Without its pool, CuPy gives each array its own allocation, whose ends memcheck can see.
  step "$tool" 170 env RESPECTRA_CUDA_UNPOOLED=1 compute-sanitizer --tool "$tool" \
    --error-exitcode 1 --report-api-errors no \
    "${pytest[@]}" tests/cuda/test_{kernels,training}.py -k "not large_image and not past_two" &
done
wait
step benchmarks 200 "${pytest[@]}" benchmarks/test_cuda.py --benchmark-quiet \
  --ratios-json "$folder/ratios.json"

"$python" -m benchmarks.gpu_record "$folder" benchmarks/results/cuda.json || exit 1
! grep -q failed "$folder"/logs/*.outcome
