#define WIDTH 4

typedef struct {
    uchar shift;
    float2 gain;
    int taps[3];
    union { short narrow; long wide; };
} Settings;
