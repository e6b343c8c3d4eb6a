/* Streams and events. All share one queue of work, so only the host ever has to wait. */
#include <stdlib.h>
#include <time.h>

#include "stand_in.h"

enum { DISABLE_TIMING = 2 };
enum { LAST_DEFAULT_STREAM = 2 }; /* After the null stream, the legacy and the per-thread one. */

struct moment {
    double milliseconds; /* 0 until an event with timing is recorded. */
    unsigned long after; /* So many jobs. */
    unsigned flags;
};

static result create(enum kind kind, handle *created, unsigned flags)
{
    TRY(ready());
    struct moment *moment = malloc(sizeof *moment);
    *moment = (struct moment){.flags = flags};
    *created = handle_add(kind, moment);
    return SUCCESS;
}

static result check(enum kind kind, handle asked)
{
    TRY(ready());
    return handle_find(kind, asked) ? SUCCESS : INVALID_HANDLE;
}

static result destroy(enum kind kind, handle doomed)
{
    TRY(check(kind, doomed));
    free(handle_remove(kind, doomed));
    return SUCCESS;
}

result ready_on(handle stream)
{
    return stream <= LAST_DEFAULT_STREAM ? ready() : check(STREAM, stream);
}

API cuStreamCreate(handle *stream, unsigned flags) { return create(STREAM, stream, flags); }
API cuStreamDestroy_v2(handle stream) { return destroy(STREAM, stream); }
API cuStreamQuery(handle stream) { return work_pending() ? NOT_READY : ready_on(stream); }
API cuStreamSynchronize(handle stream) { return idle() ?: ready_on(stream); }
API cuEventCreate(handle *event, unsigned flags) { return create(EVENT, event, flags); }
API cuEventDestroy_v2(handle event) { return destroy(EVENT, event); }
API cuEventSynchronize(handle event) { return idle() ?: check(EVENT, event); }

API cuEventQuery(handle event)
{
    TRY(check(EVENT, event));
    return work_done() < ((struct moment *)handle_find(EVENT, event))->after ? NOT_READY : SUCCESS;
}

API cuStreamWaitEvent(handle stream, handle event, unsigned flags)
{
    return ready_on(stream) ?: check(EVENT, event);
}

API cuEventRecord(handle event, handle stream)
{
    struct timespec now;
    TRY(cuStreamWaitEvent(stream, event, 0));
    struct moment *moment = handle_find(EVENT, event);
    moment->after = work_queued();
    if (moment->flags & DISABLE_TIMING)
        return SUCCESS;
    TRY(idle());
    clock_gettime(CLOCK_MONOTONIC, &now);
    moment->milliseconds = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
    return SUCCESS;
}

API cuEventElapsedTime_v2(float *milliseconds, handle first, handle second)
{
    TRY(ready());
    const struct moment *start = handle_find(EVENT, first), *end = handle_find(EVENT, second);
    REQUIRE(start && end && start->milliseconds && end->milliseconds, INVALID_HANDLE);
    *milliseconds = end->milliseconds - start->milliseconds;
    return SUCCESS;
}

API cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = 0;
    return ready();
}

API cuStreamCreateWithPriority(handle *stream, unsigned flags, int priority) { return create(STREAM, stream, flags); }

API cuStreamGetCtx(handle stream, handle *context)
{
    *context = current_context();
    return ready_on(stream);
}
