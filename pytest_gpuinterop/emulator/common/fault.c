#include "fault.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifndef _WIN32
#include <dlfcn.h>
#endif

enum { MAX_FAULTS = 256, MAX_CONDITIONS = 8, MAX_FACTS = 512 };

struct condition {
    char key[32], accepted[128];
};

static struct chosen {
    struct fault fault;
    struct condition conditions[MAX_CONDITIONS];
    int condition_count;
} chosen[MAX_FAULTS];
static int chosen_count;

/* Returns where the next fault begins, or NULL if this one is not understood. */
static const char *parse_one(const char *text, struct chosen *into)
{
    struct fault *fault = &into->fault;
    int length = 0;
    sscanf(text, "route=%15s step=%31s effect=%31s value=%li%n", fault->route, fault->step,
           fault->effect, &fault->value, &length);
    if (!length)
        return NULL;
    for (text += length; *text && *text != ';'; text += length) {
        struct condition *next = &into->conditions[into->condition_count];
        if (into->condition_count++ == MAX_CONDITIONS ||
            sscanf(text, " %31[^= ]=%127[^ ;]%n", next->key, next->accepted, &length) != 2)
            return NULL;
    }
    return text + (*text == ';');
}

static void parse(void)
{
    for (const char *text = getenv("GPUINTEROP_FAULT") ?: ""; *text;)
        if (chosen_count == MAX_FAULTS || !(text = parse_one(text, &chosen[chosen_count++]))) {
            /* Going on without the fault would look like a suite that missed it. */
            fprintf(stderr, "gpuinterop emulator: cannot read GPUINTEROP_FAULT; use --gpu-fault\n");
            exit(EXIT_FAILURE);
        }
}

static bool accepts(const char *accepted, const char *value)
{
    const char *dots = strstr(accepted, "..");
    if (dots) {
        long number = atol(value);
        return atol(accepted) <= number && number <= (dots[2] ? atol(dots + 2) : LONG_MAX);
    }
    size_t length = strcspn(value, " ");
    for (const char *item = accepted; *item; item += strspn(item, ",")) {
        size_t item_length = strcspn(item, ",");
        if (item_length == length && !strncasecmp(item, value, length))
            return true;
        item += item_length;
    }
    return false;
}

static bool is_met(const struct condition *condition, const char *facts)
{
    size_t length = strlen(condition->key);
    for (const char *word = facts; *word; word += strcspn(word, " "), word += strspn(word, " "))
        if (!strncmp(word, condition->key, length) && word[length] == '=')
            return accepts(condition->accepted, word + length + 1);
    return false;
}

const struct fault *fault_at(const char *route, const char *step, const char *facts, ...)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse);
    for (const struct chosen *each = chosen; each < chosen + chosen_count; each++) {
        if ((route && strcmp(route, each->fault.route)) || strcmp(step, each->fault.step))
            continue;
        char stated[MAX_FACTS];
        va_list arguments;
        va_start(arguments, facts);
        vsnprintf(stated, sizeof stated, facts, arguments);
        va_end(arguments);
        int met = 0;
        while (met < each->condition_count && is_met(&each->conditions[met], stated))
            met++;
        if (met == each->condition_count)
            return &each->fault;
    }
    return NULL;
}

bool has_quirk(const char *name)
{
    return strstr(getenv("GPUINTEROP_QUIRKS") ?: "", name);
}

long ask_wrapper(const char *function, long argument)
{
#ifndef _WIN32
    static void *wrapper;
    if (!wrapper && getenv("GPUINTEROP_WRAPPED"))
        wrapper = dlopen("libEGL_gpuinterop.so", RTLD_LAZY | RTLD_NOLOAD);
    if (wrapper)
        return ((long (*)(long))dlsym(wrapper, function))(argument);
#endif
    return 0;
}

bool fault_is(const struct fault *fault, const char *effect)
{
    return fault && !strcmp(fault->effect, effect);
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        sleep(1000);
    return NULL;
}

int fault_interrupt(const struct fault *fault)
{
    static void *volatile leaked;
    static int *volatile nowhere;
    if (fault_is(fault, "crash"))
        *nowhere = 0; /* Not raise(): LLVM's signal handler returns, and expects a second fault. */
    if (fault_is(fault, "hang"))
        sleep_for_ever(NULL);
    if (fault_is(fault, "delay"))
        usleep(fault->value);
    if (fault_is(fault, "leak-memory") && (leaked = malloc(fault->value)))
        memset(leaked, 0xA5, fault->value);
    if (fault_is(fault, "leak-descriptor"))
        open("/dev/null", O_RDONLY | O_CLOEXEC);
    pthread_t thread;
    if (fault_is(fault, "leak-thread"))
        pthread_create(&thread, NULL, sleep_for_ever, NULL);
    return fault_is(fault, "error") ? fault->value : 0;
}

#ifndef _WIN32
void fault_if_met(const struct fault *fault)
{
    static _Atomic int inside;
    if (!fault)
        return;
    if (inside++)
        fault_interrupt(fault);
    if (gettid() != getpid())
        usleep(100 * 1000);
    inside--;
}
#endif
