static int memcmp(const void *one, const void *other, size_t byte_count)
{
    for (size_t byte = 0; byte < byte_count; byte++)
        if (((const uchar *)one)[byte] != ((const uchar *)other)[byte])
            return ((const uchar *)one)[byte] - ((const uchar *)other)[byte];
    return 0;
}

static void *memcpy(void *destination, const void *source, size_t byte_count)
{
    for (size_t byte = 0; byte < byte_count; byte++)
        ((uchar *)destination)[byte] = ((const uchar *)source)[byte];
    return destination;
}

static void *memmove(void *destination, const void *source, size_t byte_count)
{
    for (size_t moved = 0; moved < byte_count; moved++) {
        size_t byte = (size_t)destination < (size_t)source ? moved : byte_count - 1 - moved;
        ((uchar *)destination)[byte] = ((const uchar *)source)[byte];
    }
    return destination;
}

static void *memset(void *destination, int filler, size_t byte_count)
{
    for (size_t byte = 0; byte < byte_count; byte++)
        ((uchar *)destination)[byte] = (uchar)filler;
    return destination;
}
