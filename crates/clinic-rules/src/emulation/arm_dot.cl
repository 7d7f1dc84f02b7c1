// cl_arm_integer_dot_product. Operands are widened to 32 bits, and sums wrap unless they saturate.

CLINIC_FUNCTION int clinic_arm_dot(char4 a, char4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
CLINIC_FUNCTION uint clinic_arm_dot(uchar4 a, uchar4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

CLINIC_FUNCTION int clinic_arm_dot_acc(char4 a, char4 b, int c) { return (int)((uint)clinic_arm_dot(a, b) + c); }
CLINIC_FUNCTION uint clinic_arm_dot_acc(uchar4 a, uchar4 b, uint c) { return clinic_arm_dot(a, b) + c; }
CLINIC_FUNCTION int clinic_arm_dot_acc(short2 a, short2 b, int c) { return (int)((uint)(a.x * b.x) + a.y * b.y + c); }
CLINIC_FUNCTION uint clinic_arm_dot_acc(ushort2 a, ushort2 b, uint c) { return (uint)a.x * b.x + (uint)a.y * b.y + c; }

// NVIDIA's compiler was seen to lose the saturation of `add_sat` here.
CLINIC_FUNCTION int clinic_arm_dot_acc_sat(char4 a, char4 b, int c) { return convert_int_sat((long)clinic_arm_dot(a, b) + c); }
CLINIC_FUNCTION uint clinic_arm_dot_acc_sat(uchar4 a, uchar4 b, uint c) { return convert_uint_sat((ulong)clinic_arm_dot(a, b) + c); }
