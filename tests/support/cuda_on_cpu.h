// Enough of CUDA to run the kernels' own source on a CPU. A block's threads are coroutines that
// take turns from one __syncthreads to the next, so a missing barrier gives a wrong result.
#include <cmath>
#include <functional>
#include <ucontext.h>
#include <utility>
#define __global__
#define __device__
#define __shared__ static
#define __align__(n)
#define __launch_bounds__(n)

static struct { unsigned x; } threadIdx, blockIdx, blockDim{BLOCK};
static ucontext_t scheduler, threads[BLOCK];
static char stacks[BLOCK][1 << 16];
static std::function<void()> body;
static bool finished[BLOCK];

template <class T> T atomicAdd(T* at, T value) { return std::exchange(*at, *at + value); }
static void __syncthreads() { swapcontext(&threads[threadIdx.x], &scheduler); }

template <class... A, std::size_t... I>
bool launch(void (*kernel)(A...), unsigned blocks, void** values, const long* sizes, std::index_sequence<I...>) {
    if (((sizes[I] != sizeof(A)) || ...) || sizes[sizeof...(A)]) return false;  // another signature
    body = [&] { kernel(*static_cast<A*>(values[I])...), finished[threadIdx.x] = true; };
    for (blockIdx.x = blocks; blockIdx.x--;) {
        for (int n = 0; n < BLOCK; ++n) {
            if (blockIdx.x == blocks - 1) getcontext(&threads[n]);
            threads[n].uc_stack = {stacks[n], 0, sizeof stacks[n]};
            threads[n].uc_link = &scheduler, finished[n] = false;
            makecontext(&threads[n], [] { body(); }, 0);
        }
        for (bool busy = true; std::exchange(busy, false);)
            for (threadIdx.x = 0; threadIdx.x < BLOCK; ++threadIdx.x)
                if (!finished[threadIdx.x]) swapcontext(&scheduler, &threads[threadIdx.x]), busy = true;
    }
    return true;
}

template <class... A> bool launch(void (*kernel)(A...), unsigned blocks, void** values, const long* sizes) {
    return launch(kernel, blocks, values, sizes, std::index_sequence_for<A...>{});
}
