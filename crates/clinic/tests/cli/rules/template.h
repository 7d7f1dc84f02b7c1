T NAME(const T *from) { return from[0]; }
