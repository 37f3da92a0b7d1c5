// VLFeat's SIFT descriptor of registered faces, in four launches.
// Twin: padma_gpu/features/sift.py, which documents the arguments.

constexpr int SIZE = 128, REACH = 13;

// faces (count, SIZE, SIZE, 3) -> out (count, SIZE, SIZE), grey. One thread to a pixel.
extern "C" __global__ void blur_down(const float* faces, const float* taps, long long count,
                                     float* out) {
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count * SIZE * SIZE) return;
    const int y = at / SIZE % SIZE;
    float total = 0;
    for (int t = -REACH; t <= REACH; ++t) {
        if (y + t < 0 || y + t >= SIZE) continue;
        const float* pixel = faces + 3 * (at + t * SIZE);
        const float grey = 0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2];
        total += taps[(t + REACH) * SIZE + y] * grey;
    }
    out[at] = total;
}

extern "C" __global__ void blur_across(const float* grey, const float* taps, long long count,
                                       float* out) {
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count * SIZE * SIZE) return;
    const int x = at % SIZE;
    float total = 0;
    for (int t = -REACH; t <= REACH; ++t)
        if (x + t >= 0 && x + t < SIZE) total += taps[(t + REACH) * SIZE + x] * grey[at + t];
    out[at] = total;
}

// blurred (count, SIZE, SIZE) -> out (count, SIZE, SIZE, 2): each gradient's size, and its angle
// in eighths of a turn, from -4 to 4. The outermost pixels are never read, and are not written.
extern "C" __global__ void gradients(const float* blurred, long long count, float* out) {
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    const int x = at % SIZE, y = at / SIZE % SIZE;
    if (at >= count * SIZE * SIZE || x == 0 || y == 0 || x == SIZE - 1 || y == SIZE - 1) return;
    const float across = blurred[at + 1] - blurred[at - 1];
    const float down = blurred[at + SIZE] - blurred[at - SIZE];
    const float rise = fabsf(down) + 1e-20f;
    const float ratio = (across >= 0 ? across - rise : across + rise) / (fabsf(across) + rise);
    const float turn = (0.1821f * ratio * ratio - 0.9675f) * ratio * 1.27323954f;
    const float angle = (across >= 0 ? 1.0f : 3.0f) + turn;
    out[2 * at] = sqrtf(across * across + down * down);
    out[2 * at + 1] = down < 0 ? -angle : angle;
}

// A pixel's weight along one axis, at `offset` cells from the point.
__device__ float weight(float offset, float middle) {
    return fmaxf(0.0f, 1.0f - fabsf(offset - middle)) * expf(-offset * offset / 8);
}

// Scales the 16 cells of each descriptor to unit length together, and clips them at `most`.
__device__ void normalise(float (&bins)[8], float most) {
    __shared__ float squares[BLOCK];
    float total = 0;
    for (int o = 0; o < 8; ++o) total += bins[o] * bins[o];
    squares[threadIdx.x] = total;
    __syncthreads();
    total = 0;
    for (int n = 0; n < 16; ++n) total += squares[(threadIdx.x & ~15) + n];
    __syncthreads();
    const float gain = 1.0f / (sqrtf(total) + 1.1920929e-7f);
    for (int o = 0; o < 8; ++o) bins[o] = fminf(bins[o] * gain, most);
}

// points (count, each, 2), cells (each) -> out (count, each, 128). One thread to a cell.
extern "C" __global__ void pool(const float* gradients, const float* points, const float* cells,
                                long long each, long long count, float* out) {
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x, point = at / 16;
    const bool wanted = point < count * each;
    float bins[8] = {};
    if (wanted) {
        const float x = fminf(fmaxf(points[2 * point], -1e3f), 1e3f);
        const float y = fminf(fmaxf(points[2 * point + 1], -1e3f), 1e3f);
        const float cell = cells[point % each], column = at % 4 - 1.5f, row = at / 4 % 4 - 1.5f;
        const int left = fmaxf(1, ceilf(x + (column - 1) * cell));
        const int right = fminf(SIZE - 1, ceilf(x + (column + 1) * cell));
        const int top = fmaxf(1, ceilf(y + (row - 1) * cell));
        const int bottom = fminf(SIZE - 1, ceilf(y + (row + 1) * cell));
        gradients += point / each * SIZE * SIZE * 2;
        for (int u = left; u < right; ++u) {
            const float across = weight((u - x) / cell, column);
            for (int v = top; v < bottom; ++v) {
                const float* pixel = gradients + 2 * (v * SIZE + u);
                const float size = pixel[0] * across * weight((v - y) / cell, row);
                for (int o = 0; o < 8; ++o) {
                    const float apart = fabsf(pixel[1] - (o < 4 ? o : o - 8));
                    bins[o] += size * fmaxf(0.0f, 1.0f - fminf(apart, fabsf(8 - apart)));
                }
            }
        }
    }
    normalise(bins, 0.2f);
    normalise(bins, 1.0f);
    if (wanted)
        for (int o = 0; o < 8; ++o) out[8 * at + o] = bins[o];
}
