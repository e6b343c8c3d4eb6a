/* What the files of the layer share. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "transfer.h"

#define ROUTE "cl-gl"
#define EXPORT __attribute__((visibility("default")))

typedef void (*notify_function)(const char *, const void *, size_t, void *);

/* The next layer, or the driver. */
extern cl_icd_dispatch next;

/* Each file puts its own functions into the layer's table. */
void install_all(cl_icd_dispatch *table);
void install_platform(cl_icd_dispatch *table);
void install_contexts(cl_icd_dispatch *table);
void install_creation(cl_icd_dispatch *table);
void install_objects(cl_icd_dispatch *table);
void install_external_memory(cl_icd_dispatch *table);
void install_handover(cl_icd_dispatch *table);
void install_events(cl_icd_dispatch *table);
void install_kernels(cl_icd_dispatch *table);
void install_commands(cl_icd_dispatch *table);
void install_waits(cl_icd_dispatch *table);
void install_other_vendor(cl_icd_dispatch *table);

/* layer.c */
extern cl_icd_dispatch own;
/* The usual ending of a clGet*Info call. */
cl_int answer(const void *value, size_t size, size_t capacity, void *out, size_t *size_out);
/* The usual ending of a clCreate* call. Returns NULL. */
void *fail(cl_int code, cl_int *error);

/* registry.c: records about the driver's handles, safe from any thread. */
struct record {
    void *handle;
    unsigned references;
};
struct registry {
    void *root;
};
void registry_add(struct registry *registry, struct record *record, void *handle);
void *registry_find(struct registry *registry, const void *handle);
void registry_retain(struct registry *registry, const void *handle);
/* Returns the record, now unlisted, if that was its last reference. */
void *registry_release(struct registry *registry, const void *handle);

/* platform.c */
bool has_depth_images(cl_device_id device);
bool offers_gl_event(void);
/* The application has called a function of that extension, so it cannot do without. */
extern bool relies_on_gl_event;

/* contexts.c: NULL unless the context was made from a GL context. */
struct gl_group *context_group(cl_context context);
bool context_has_depth_images(cl_context context);

/* formats.c */
/* False for a format that the specification's table lacks. */
bool cl_format_of(const struct gl_format *format, cl_image_format *result);
const struct gl_format *gl_format_of(cl_image_format format);
bool is_supported(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                  cl_image_format format);
cl_int get_supported_formats(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                             cl_uint capacity, cl_image_format *formats, cl_uint *count);

/* objects.c */
enum use { UNUSED, READ, WRITTEN };

/* An ordinary OpenCL object that stands for a GL one. Data is copied as ownership passes. */
struct shared {
    struct record record;
    struct shared *parent; /* Set, alone, for a sub-buffer or image made from a shared object. */
    cl_context context;
    cl_mem_flags flags;
    cl_mem buffer; /* The storage of a buffer or a buffer texture; NULL for other images. */
    cl_image_format format; /* As reported, which may not be what the driver holds. */
    const struct gl_format *layout; /* Of what the driver holds. */
    struct gl_object *object;
    cl_gl_object_type type;
    GLenum target; /* As given: a cube's face, not the cube. */
    int level, face;
    bool acquired;
    unsigned acquisitions;
    uint64_t unflushed; /* For a fault: the digest of what GL held when it was shared. */
    enum use use; /* Since it was last acquired. */
    const char *written_by; /* The last call to do so since then, or "none". */
};

void shared_add(struct shared *shared, cl_mem memory);
/* The object itself, if it was made from GL. */
struct shared *shared_find(cl_mem memory);
/* The same, or the one whose storage `memory` is a view of. */
struct shared *shared_behind(cl_mem memory);
struct extent shared_size(const struct shared *shared);
const struct fault *shared_fault(const struct shared *shared, const char *step,
                                 const char *more_facts);
/* Note that a command uses `memory`, which need not be shared, or refuse. */
cl_int shared_use(const char *call, cl_mem memory, enum use use);

/* events.c */
/* Make the event report this command type. */
void event_label(cl_event event, cl_command_type type);
bool has_gl_event(cl_uint count, const cl_event *events);

/* kernels.c */
void kernels_forget(cl_mem memory);

/* handover.c: the fault of a release, if it strikes and OpenCL has changed the data. */
const struct fault *release_fault(struct shared *shared, const struct texels *texels);

/* quirks.c */
void install_waiting_buffers(cl_icd_dispatch *table);
size_t rounded_to_pages(size_t size);
/* Release the driver's object, but only once enough others are waiting too. */
cl_int free_in_a_batch(cl_mem memory);
/* Write to GL from another thread, a moment after `mapping` is complete. The queue waits for that,
 * and so the memory stays mapped. */
cl_int copy_to_gl_later(cl_command_queue queue, struct shared *shared, const struct texels *mapped,
                        cl_event mapping);
