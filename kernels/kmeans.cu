// One assignment step of Lloyd's algorithm, for many problems at once.
// Twin: padma_gpu/affect/kmeans/loops.py. Macros: DIM features, and EACH points to a thread.
//
// Points stay in registers while the centres pass through shared memory, so no distance is stored.
// Sums are whole multiples of a unit, so the order of the atomic additions does not matter.

#define ROW ((DIM + 4) / 4 * 4)  // a centre times -2, its squared length, and padding
#define TILE (8192 / ROW)        // centres in shared memory

// spans (problems, 2): the first point and the count. origins (problems, DIM): a point near the
// centres, which keeps the squares small. centres (problems, clusters, DIM). labels and gaps
// (problems, longest); a label of -1 is in no sum yet. sums (problems, clusters, DIM + 1): the last
// is the count; they are left alone where a problem's scale, 1 / unit, is 0.
extern "C" __global__ void __launch_bounds__(BLOCK)
assign(const float* points, const long long* spans, const bool* active, const float* origins,
       const float* scales, const float* centres, long long clusters, long long longest,
       int* labels, float* gaps, unsigned long long* sums) {
    __shared__ __align__(16) float tile[TILE * ROW];
    const int blocks = (longest + BLOCK * EACH - 1) / (BLOCK * EACH);
    const long long problem = blockIdx.x / blocks, count = spans[2 * problem + 1];
    const long long first = (long long)(blockIdx.x % blocks) * BLOCK * EACH;
    if (!active[problem] || first >= count) return;
    points += spans[2 * problem] * DIM;
    centres += problem * clusters * DIM;
    const float* origin = origins + problem * DIM;

    float x[EACH][DIM], best[EACH];
    int nearest[EACH];
#pragma unroll
    for (int e = 0; e < EACH; ++e) {
        const long long point = first + e * BLOCK + threadIdx.x;
#pragma unroll
        for (int n = 0; n < DIM; ++n) x[e][n] = point < count ? points[point * DIM + n] - origin[n] : 0;
        best[e] = 3.4e38f;
        nearest[e] = 0;
    }

    for (int start = 0; start < clusters; start += TILE) {
        const int size = clusters - start < TILE ? clusters - start : TILE;
        __syncthreads();
        for (int c = threadIdx.x; c < size; c += BLOCK) {
            float length = 0;
            for (int n = 0; n < DIM; ++n) {
                const float value = centres[(long long)(start + c) * DIM + n] - origin[n];
                tile[c * ROW + n] = -2 * value;
                length += value * value;
            }
            tile[c * ROW + DIM] = length;
        }
        __syncthreads();
        for (int c = 0; c < size; ++c) {
#pragma unroll
            for (int e = 0; e < EACH; ++e) {
                float score = tile[c * ROW + DIM];
#pragma unroll
                for (int n = 0; n < DIM; ++n) score += x[e][n] * tile[c * ROW + n];
                if (score < best[e]) best[e] = score, nearest[e] = start + c;
            }
        }
    }

    const float scale = scales[problem];
#pragma unroll
    for (int e = 0; e < EACH; ++e) {
        const long long point = first + e * BLOCK + threadIdx.x;
        if (point >= count) continue;
        const long long at = problem * longest + point, now = nearest[e], old = labels[at];
        float gap = 0;
#pragma unroll
        for (int n = 0; n < DIM; ++n) {
            const float difference = x[e][n] - (centres[now * DIM + n] - origin[n]);
            gap += difference * difference;
        }
        gaps[at] = gap;
        if (now == old) continue;
        labels[at] = now;
        for (int n = 0; scale > 0 && n <= DIM; ++n) {
            const long long amount = n < DIM ? (long long)(points[point * DIM + n] * scale) : 1;
            unsigned long long* column = sums + problem * clusters * (DIM + 1) + n;
            atomicAdd(column + now * (DIM + 1), (unsigned long long)amount);
            if (old >= 0) atomicAdd(column + old * (DIM + 1), (unsigned long long)-amount);
        }
    }
}
