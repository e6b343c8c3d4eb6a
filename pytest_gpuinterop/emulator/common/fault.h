/* The faults and quirks that the environment switches on.
 *
 * GPUINTEROP_FAULT holds faults between semicolons, each in words such as
 *     route=cl-gl step=acquire effect=permute value=0x2103 format=rgba8,rgba16 width=1024..
 * Every word after the first four is a condition: a list of names or numbers, or a range. The
 * driver states the facts of each step in the same `key=value` form, and the fault strikes where
 * every condition is met by a fact. */
#pragma once

#include <stdbool.h>

#include "texels.h"

struct fault {
    char route[16], step[32], effect[32];
    long value; /* The effect's argument: an error code, a size, a channel. */
};

/* The first fault that strikes here, or else NULL. `facts` is a printf format. A driver that cannot
 * tell the route gives NULL for it. */
const struct fault *fault_at(const char *route, const char *step, const char *facts, ...)
    __attribute__((format(printf, 3, 4)));

/* False for NULL. */
bool fault_is(const struct fault *fault, const char *effect);

/* Whether GPUINTEROP_QUIRKS lists it. */
bool has_quirk(const char *name);

/* For a fault between two drivers: call one of wrapper/other_drivers.c. Without a wrapper, 0. */
long ask_wrapper(const char *function, long argument);

/* Apply crash, hang, delay (in microseconds), or leak-memory, -descriptor or -thread. Returns the
 * code of `error`, and 0 for every other effect and for NULL. */
int fault_interrupt(const struct fault *fault);

/* `fault_interrupt`, if another thread is in here too. Threads other than the first linger, so
 * that luck plays no part. */
void fault_if_met(const struct fault *fault);

/* Apply an effect on data in place (see fault_data.c). Others, and NULL, change nothing. */
void fault_distort(const struct fault *fault, const struct texels *texels);
