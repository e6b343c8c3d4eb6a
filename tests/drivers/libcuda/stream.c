/* Streams and events. All share one queue of work, so only the host ever has to wait. */
#include <stdlib.h>
#include <time.h>

#include "stand_in.h"

enum { LAST_DEFAULT_STREAM = 2 }; /* After the null stream, the legacy and the per-thread one. */

struct moment {
    double milliseconds; /* 0 until an event is recorded. */
};

static result create(enum kind kind, handle *created)
{
    TRY(ready());
    *created = handle_add(kind, calloc(1, sizeof(struct moment)));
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

API cuStreamCreate(handle *stream, unsigned flags) { return create(STREAM, stream); }
API cuStreamDestroy_v2(handle stream) { return destroy(STREAM, stream); }
API cuStreamQuery(handle stream) { return work_pending() ? NOT_READY : ready_on(stream); }
API cuStreamSynchronize(handle stream) { return idle() ?: ready_on(stream); }
API cuEventCreate(handle *event, unsigned flags) { return create(EVENT, event); }
API cuEventDestroy_v2(handle event) { return destroy(EVENT, event); }
API cuEventQuery(handle event) { return check(EVENT, event); }
API cuEventSynchronize(handle event) { return check(EVENT, event); }

API cuStreamWaitEvent(handle stream, handle event, unsigned flags)
{
    return ready_on(stream) ?: check(EVENT, event);
}

API cuEventRecord(handle event, handle stream)
{
    struct timespec now;
    TRY(cuStreamWaitEvent(stream, event, 0));
    TRY(idle());
    clock_gettime(CLOCK_MONOTONIC, &now);
    *(struct moment *)handle_find(EVENT, event) = (struct moment){now.tv_sec * 1e3 + now.tv_nsec / 1e6};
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
