#pragma once
#include <stdint.h>
uint32_t root(uint32_t square) { return sqrtf(square) + 0.5f; }
