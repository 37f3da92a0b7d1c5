// Cuts RGB crops straight from frames' planes, one thread to a pixel.
// Twin: padma_gpu/video/crop.py, which documents the arguments.

__device__ float clamp(float value, float high) { return fminf(fmaxf(value, 0.0f), high); }

// A bilinear sample, with the edges replicated. plane is {address, pitch, width, height}.
__device__ float sample(const long long* plane, float u, float v) {
    const int width = plane[2], height = plane[3];
    u = clamp(u, width - 1);
    v = clamp(v, height - 1);
    const int left = fminf(u, width - 2), top = fminf(v, height - 2);
    const unsigned char* upper = (const unsigned char*)plane[0] + top * plane[1] + left;
    const unsigned char* lower = upper + plane[1];
    const float a = upper[0] + (u - left) * (upper[1] - upper[0]);
    const float c = lower[0] + (u - left) * (lower[1] - lower[0]);
    return a + (v - top) * (c - a);
}

// planes (count, 12), layouts (count, 18), matrices (count, 6) -> out (count, size, size, 3).
// A frame whose first address is 0 only pads the batch, and is skipped.
extern "C" __global__ void crop(const long long* planes, const float* layouts,
                                const float* matrices, long long black, float low,
                                long long size, long long count, float* out) {
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count * size * size) return;
    const int pixels = size * size, side = size;
    const int frame = at / pixels, pixel = at % pixels;
    planes += 12 * frame;
    if (planes[0] == 0) return;
    const float* layout = layouts + 18 * frame;
    const float* matrix = matrices + 6 * frame;

    const float column = pixel % side, row = pixel / side;
    const float shown_x = matrix[0] * column + matrix[1] * row + matrix[2];
    const float shown_y = matrix[3] * column + matrix[4] * row + matrix[5];
    const float x = layout[0] * shown_x + layout[1] * shown_y + layout[2];
    const float y = layout[3] * shown_x + layout[4] * shown_y + layout[5];

    float values[3];
    for (int p = 0; p < 3; ++p) {
        const long long* plane = planes + 4 * p;
        const float sx = plane[2] < planes[2] ? 0.5f : 1.0f;
        const float sy = plane[3] < planes[3] ? 0.5f : 1.0f;
        values[p] = sample(plane, (x + 0.5f) * sx - 0.5f, (y + 0.5f) * sy - 0.5f);
    }
    const bool inside = x >= -0.5f && x <= planes[2] - 0.5f && y >= -0.5f && y <= planes[3] - 0.5f;
    for (int channel = 0; channel < 3; ++channel) {
        const float* mix = layout + 6 + 4 * channel;
        const float value =
            clamp(mix[0] * values[0] + mix[1] * values[1] + mix[2] * values[2] + mix[3], 1.0f);
        out[3 * at + channel] = inside || !black ? low + (1.0f - low) * value : low;
    }
}
