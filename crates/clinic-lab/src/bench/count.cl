kernel void count(global uint *counter) { *counter += 1; }
