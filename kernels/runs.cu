// Run-length encoding and jitter counting. Twins: padma_gpu/affect/amil/runs.py.
// A run is equal labels within one piece; a piece is a stretch of one segment with a face in it.

__device__ bool begins_run(const int* labels, const int* pieces, long long at, long long count) {
    if (at >= count) return false;
    return at == 0 || labels[at] != labels[at - 1] || pieces[at] != pieces[at - 1];
}

// The sum of `value` over this thread and those before it in the block.
__device__ int running_sum(int value) {
    __shared__ int sums[BLOCK];
    for (int reach = 1; reach < BLOCK; reach *= 2) {
        sums[threadIdx.x] = value;
        __syncthreads();
        if (threadIdx.x >= reach) value += sums[threadIdx.x - reach];
        __syncthreads();
    }
    return value;
}

// totals[block] = how many runs begin in that block.
extern "C" __global__ void count_runs(const int* labels, const int* pieces, long long count,
                                      long long* totals) {
    const long long at = (long long)blockIdx.x * BLOCK + threadIdx.x;
    const int sum = running_sum(begins_run(labels, pieces, at, count));
    if (threadIdx.x == BLOCK - 1) totals[blockIdx.x] = sum;
}

// starts[run] = where that run begins. `ends` is the running sum of count_runs' totals.
extern "C" __global__ void list_runs(const int* labels, const int* pieces, long long count,
                                     const long long* ends, long long* starts) {
    const long long at = (long long)blockIdx.x * BLOCK + threadIdx.x;
    const bool begins = begins_run(labels, pieces, at, count);
    const int sum = running_sum(begins);
    if (begins) starts[(blockIdx.x ? ends[blockIdx.x - 1] : 0) + sum - 1] = at;
}

// jitter[p, q] += 1 for each brief run of q between two long runs of p (Huang et al., equation 1).
// Run n covers the frames from bounds[n] to bounds[n + 1].
extern "C" __global__ void count_jitter(const int* labels, const int* pieces,
                                        const long long* bounds, long long count, long long brief,
                                        long long clusters, int* jitter) {
    const long long n = (long long)blockIdx.x * BLOCK + threadIdx.x;
    if (n < 1 || n + 1 >= count) return;
    if (labels[n - 1] != labels[n + 1] || pieces[n - 1] != pieces[n + 1]) return;
    const long long before = bounds[n] - bounds[n - 1], after = bounds[n + 2] - bounds[n + 1];
    if (before > brief && bounds[n + 1] - bounds[n] < brief && after > brief)
        atomicAdd(jitter + labels[n - 1] * clusters + labels[n], 1);
}
