typedef struct { uchar shift; int2 weights; } Weights;
