// Halves a weight for each 1 / DECAY of distance. The host program defines DECAY.
kernel void weigh(global const float *distances, global float *weights) {
    const size_t i = get_global_id(0);
    weights[i] = exp2(-distances[i] * DECAY);
}
