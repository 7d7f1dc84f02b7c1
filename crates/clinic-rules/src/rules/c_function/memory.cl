// These may land in a header that the host shares, and among macros of any usual name.

// PoCL 7.1 runs a loop with a plain counter for all work-items at once, and may let them share the
// private variable that it fills.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define CLINIC_COUNTER volatile size_t
#else
#define CLINIC_COUNTER size_t
#endif

static int memcmp(const void *left_, const void *right_, size_t count_)
{
    for (CLINIC_COUNTER at_ = 0; at_ < count_; at_++)
        if (((const unsigned char *)left_)[at_] != ((const unsigned char *)right_)[at_])
            return ((const unsigned char *)left_)[at_] - ((const unsigned char *)right_)[at_];
    return 0;
}

static void *memcpy(void *to_, const void *from_, size_t count_)
{
    for (CLINIC_COUNTER at_ = 0; at_ < count_; at_++)
        ((unsigned char *)to_)[at_] = ((const unsigned char *)from_)[at_];
    return to_;
}

static void *memmove(void *to_, const void *from_, size_t count_)
{
    for (CLINIC_COUNTER moved_ = 0; moved_ < count_; moved_++) {
        size_t at_ = (size_t)to_ < (size_t)from_ ? moved_ : count_ - 1 - moved_;
        ((unsigned char *)to_)[at_] = ((const unsigned char *)from_)[at_];
    }
    return to_;
}

static void *memset(void *to_, int byte_, size_t count_)
{
    for (CLINIC_COUNTER at_ = 0; at_ < count_; at_++)
        ((unsigned char *)to_)[at_] = (unsigned char)byte_;
    return to_;
}
