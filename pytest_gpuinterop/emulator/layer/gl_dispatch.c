/* Putting hooks before a GL driver.
 *
 * With libglvnd, every GL function is a stub that jumps through the current context's table. So a
 * hook in that table sees a call however the program found the function: by linking, with dlsym
 * or with GetProcAddress. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "watch.h"

enum { SLOT_BITS = 14, MAX_TABLES = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gl_function *(*current_table)(void);
static unsigned *slots; /* Of each hook. They are the same in every table. */
static struct {
    gl_function *table, *originals;
} patched[MAX_TABLES]; /* A driver has one table for EGL and one for GLX. */

static int answered;
static void answer_0(void) { answered = 0; }
static void answer_1(void) { answered = 1; }

/* libglvnd does not publish a function's slot. So this thread calls each stub with a table that
 * answers one bit of the slot's number. */
static bool find_slots(const struct gl_hook *hooks, size_t count)
{
    void *library = dlopen("libGLdispatch.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return false;
    gl_function **current = dlsym(library, "_glapi_tls_Current");
    gl_function (*stub_of)(const char *) = dlsym(library, "__glDispatchGetProcAddress");
    current_table = dlsym(library, "_glapi_get_current");
    if (!current || !stub_of || !current_table)
        return false;
    gl_function *stubs = calloc(count, sizeof *stubs), flush = stub_of("glFlush");
    gl_function *probe = calloc(1 << SLOT_BITS, sizeof *probe), *real = *current;
    unsigned *found = calloc(count, sizeof *found);
    bool works = stubs && probe && found;
    for (size_t i = 0; works && i < count; i++)
        works = (stubs[i] = stub_of(hooks[i].name));
    for (int bit = 0; works && bit < SLOT_BITS; bit++) {
        for (size_t slot = 0; slot < 1 << SLOT_BITS; slot++)
            probe[slot] = slot >> bit & 1 ? answer_1 : answer_0;
        *current = probe;
        /* A driver may rewrite the stubs to bypass the table. This call is harmless even then. */
        answered = -1;
        flush();
        works = answered >= 0;
        for (size_t i = 0; works && i < count; i++) {
            stubs[i]();
            found[i] |= answered << bit;
        }
        *current = real;
    }
    free(stubs);
    free(probe);
    if (works)
        slots = found;
    else
        free(found);
    return works;
}

static bool patch(gl_function *table, const struct gl_hook *hooks, size_t count)
{
    size_t place = 0;
    for (; place < MAX_TABLES && patched[place].table; place++)
        if (patched[place].table == table)
            return true;
    gl_function *originals = place < MAX_TABLES ? calloc(count, sizeof *originals) : NULL;
    if (!originals)
        return false;
    for (size_t i = 0; i < count; i++)
        originals[i] = table[slots[i]];
    patched[place].originals = originals;
    patched[place].table = table;
    for (size_t i = 0; i < count; i++) /* Other threads may be calling. */
        __atomic_store_n(&table[slots[i]], hooks[i].function, __ATOMIC_RELEASE);
    return true;
}

bool dispatch_install(const struct gl_hook *hooks, size_t count)
{
    pthread_mutex_lock(&lock);
    bool done = (slots || find_slots(hooks, count)) && patch(current_table(), hooks, count);
    pthread_mutex_unlock(&lock);
    return done;
}

gl_function dispatch_original(size_t position)
{
    size_t place = 0;
    while (patched[place].table != current_table())
        place++;
    return patched[place].originals[position];
}
