/* Sharing a GL object as an emulated driver does it: correctly, unless a fault strikes.
 * In each function `fault` may be NULL, and the caller applies `fault_interrupt` itself. */
#pragma once

#include <stdint.h>

#include "fault.h"
#include "gl_object.h"

struct facts {
    char text[224];
};

/* What conditions can ask of one level: format, target, level, levels, width, height, depth,
 * bytes, storage, base and holds. Targets are 1d, 1d-array, 2d, rectangle, 2d-array, 3d, cube,
 * renderbuffer, texture-buffer and buffer. */
struct facts transfer_facts(const struct gl_object *object, int level);

/* Effects on a new hold: `use-bound` swaps it for whatever the application has bound to
 * GL_TEXTURE_2D, if that is alike, and `leave-bound` binds it there. */
struct gl_object *transfer_misbind(const struct fault *fault, struct gl_object *object);

/* Whether GL holds other data. It tells a write from a read where a kernel's stores are unseen. */
bool transfer_differs(struct gl_object *object, int level, int face, const struct texels *texels);

/* A number that changes with the contents of a level. */
uint64_t transfer_digest(struct gl_object *object, int level);

/* `gl_object_read` and `gl_object_write`, with the effects on data and also `skip`, `other-level`
 * and `other-face` (`value` further on), and for a write `clear-next-level`. */
bool transfer_from_gl(const struct fault *fault, struct gl_object *object, int level, int face,
                      const struct texels *to);
bool transfer_to_gl(const struct fault *fault, struct gl_object *object, int level, int face,
                    const struct texels *from);
