/* Memory that processes share through a handle of the system. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef intptr_t shared_file;

shared_file shared_file_new(size_t size);
void *shared_file_map(shared_file file, size_t *size); /* All of it, or NULL. */
void shared_file_unmap(void *mapping, size_t size);
void shared_file_imported(shared_file file); /* Closes it where an import takes a handle over. */

/* For a word in such memory. The first may return early. */
void await_change(_Atomic uint32_t *word, uint32_t seen);
void announce_change(_Atomic uint32_t *word);
