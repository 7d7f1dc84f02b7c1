// options: -cl-std=CL1.1
static int hidden(void); //~ storage-class
extern constant int elsewhere; //~ storage-class
int counts(int i) { return popcount(i); } //~ unavailable
int negates(float f) { return !f; } //~ invalid-operand
int both(float f) { return f && f; } //~ invalid-operand
_Static_assert(__OPENCL_C_VERSION__ == CL_VERSION_1_1, "");
