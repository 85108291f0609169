/* Built twice, with another NAME and another FRAME_BYTES, into libraries of the same layout. */
#ifndef NAME
#define NAME work
#define FRAME_BYTES 256
#endif

void run(void (*call)(void));

static void NAME(void (*call)(void))
{
    volatile char frame[FRAME_BYTES];
    frame[0] = 0;
    call();
    frame[1] = frame[0];
}

void run(void (*call)(void))
{
    NAME(call);
}
