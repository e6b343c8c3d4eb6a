/* cl_khr_external_memory and cl_khr_external_semaphore, over what lavapipe exports.
 *
 *   step              facts         effects, beside those of fault_interrupt
 *   import            bytes, height
 *   first-import      (once in each context)
 *   acquire, release  the same      skip
 *
 * The numbers are here because older headers have provisional ones. */
#pragma once

#include "exported.h"
#include "layer.h"

#define EXTERNAL_ROUTE "vk-cl"

enum {
    DEVICE_UUID = 0x106A, DRIVER_UUID = 0x106B,
    SEMAPHORE_TYPE = 0x203D, SEMAPHORE_BINARY = 1,
#ifdef _WIN32 /* The tests build these two extensions for Wine too. */
    SEMAPHORE_HANDLE = 0x2056, MEMORY_HANDLE = 0x2061,
#else
    SEMAPHORE_HANDLE = 0x2055, MEMORY_HANDLE = 0x2060,
#endif
    SEMAPHORE_IMPORT_TYPES = 0x204D, MEMORY_IMPORT_TYPES = 0x204F, LINEAR_IMPORT_TYPES = 0x2052,
    INVALID_SEMAPHORE = -1142,
};

#define OFFER_AS(function, text)     \
    if (name && !strcmp(name, text)) \
    return function

/* external_memory.c */
void *external_function(const char *name); /* Of either extension, or NULL. */

/* external_semaphores.c */
struct imported_semaphore;
struct imported_semaphore *import_semaphore(cl_context context, const cl_properties *properties,
                                            cl_int *error);
cl_int release_semaphore(struct imported_semaphore *semaphore);
cl_int wait_for_semaphores(cl_command_queue queue, cl_uint count,
                           struct imported_semaphore *const *semaphores, const cl_ulong *payloads,
                           cl_uint wait_count, const cl_event *waits, cl_event *event);
cl_int signal_semaphores(cl_command_queue queue, cl_uint count,
                         struct imported_semaphore *const *semaphores, const cl_ulong *payloads,
                         cl_uint wait_count, const cl_event *waits, cl_event *event);
