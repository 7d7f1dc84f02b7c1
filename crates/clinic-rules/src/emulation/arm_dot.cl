// cl_arm_integer_dot_product. Operands are widened to 32 bits, and sums wrap unless they saturate.

CLINIC_FUNCTION int clinic_arm_dot(char4 a, char4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
CLINIC_FUNCTION uint clinic_arm_dot(uchar4 a, uchar4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

CLINIC_FUNCTION int clinic_arm_dot_acc(char4 a, char4 b, int c) { return (int)((uint)clinic_arm_dot(a, b) + c); }
CLINIC_FUNCTION uint clinic_arm_dot_acc(uchar4 a, uchar4 b, uint c) { return clinic_arm_dot(a, b) + c; }
CLINIC_FUNCTION int clinic_arm_dot_acc(short2 a, short2 b, int c) { return (int)((uint)(a.x * b.x) + a.y * b.y + c); }
CLINIC_FUNCTION uint clinic_arm_dot_acc(ushort2 a, ushort2 b, uint c) { return (uint)a.x * b.x + (uint)a.y * b.y + c; }

// The addend is bounded first: NVIDIA's compiler loses `add_sat`, or a wider sum, after a dot product.
CLINIC_FUNCTION int clinic_saturated_sum(int sum, int c) { return sum + clamp(c, INT_MIN - min(sum, 0), INT_MAX - max(sum, 0)); }
CLINIC_FUNCTION uint clinic_saturated_sum(uint sum, uint c) { return sum + min(c, ~sum); }

CLINIC_FUNCTION int clinic_arm_dot_acc_sat(char4 a, char4 b, int c) { return clinic_saturated_sum(clinic_arm_dot(a, b), c); }
CLINIC_FUNCTION uint clinic_arm_dot_acc_sat(uchar4 a, uchar4 b, uint c) { return clinic_saturated_sum(clinic_arm_dot(a, b), c); }
