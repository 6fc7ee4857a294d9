// Objects that the host made. They arrive as bare records, and get an instance only when the interpreter asks for one,
// so a board never loads the classes or the set-up code of the rest. A program with none compiles none of this.

#pragma once

// Null if it has not been bound.
static mp_obj class_object(unsigned class_number) {
    if (PREBUILT_KEY && !mg_roots->classes[class_number] && class_modules[class_number]) {
        mp_import(QSTR(class_modules[class_number]), mp_true, MP_SMALL_INT(0));
    }
    return (mp_obj)mg_roots->classes[class_number];
}

static mp_obj owner_of(mg_record *record, unsigned class_number) {
    if (PREBUILT_KEY && !record->owner) {
        mp_obj cls = class_object(class_number);
        if (!cls) throw(Q_ImportError, "this module is of another build");
        mp_obj arguments[] = {mp_call(mg_roots->new_object, 1, &cls), MP_NAME(QSTR(Q__midge_record)), record};
        record->type = &record_type;
        record->class_number = class_number;
        mp_call(mg_roots->set_attribute, 3, arguments);
        record->owner = arguments[0];
    }
    return record->owner;
}

// release(object) makes it a bare record too, so that its instance and its class can be freed. Its module must have
// been forgotten. One that has attributes beside its record is left as it is, since they may keep hardware claimed.
static __attribute__((unused)) mp_obj release(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 1);
    const struct mp_type *cls = type_of(args[0]);
    if (!RELEASES || class_number_of(cls) < 0) return mp_none;
    mg_record *record = record_of(args[0]);
    const struct mp_map *instance = args[0];
    for (const struct mp_entry *entry = instance->entries; entry < instance->entries + instance->capacity; entry++) {
        if (MP_IS_NAME(entry->key) && entry->value != record) return mp_none;
    }
    released_names[record->class_number] = cls->name;
    mg_roots->classes[record->class_number] = record->owner = NULL;
    return mp_none;
}

static unsigned next_number(const uint8_t **at) {
    *at += 2;
    return (*at)[-2] | (*at)[-1] << 8;
}

// restore(handle, buffers, plan) gives the object of the last block. The plan has the count of blocks, and each one's
// size and bytes; then for each pointer, its block, its offset and its target. Buffers and strings come first.
// If hidden modules have objects, the first two blocks are the record of globals, and a mask of the bits that it sets.
static __attribute__((unused)) mp_obj restore(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 3);
    intptr_t handle = MP_SMALL_INT_VALUE(args[0]);
    if (handle >> NUMBER_BITS != PREBUILT_KEY) throw(Q_ImportError, "this module is of another build");
    const struct mp_tuple *given = args[1];
    struct mp_buffer plan;
    mp_get_buffer(args[2], &plan, MP_BUFFER_READ);
    const uint8_t *at = plan.bytes;
    size_t count = given->length + next_number(&at);
    char **things = allocate(count * sizeof *things);
    for (size_t i = 0; i < count; i++) {
        if (i < given->length) {
            bool may_be_view = MG_VIEWS && !((uintptr_t)given->items[i] & 3);  // an interned string is no pointer
            things[i] = may_be_view ? as_sequence(given->items[i], &(struct conversion){0}) : given->items[i];
        } else {
            size_t size = next_number(&at);
            things[i] = __builtin_memcpy(allocate(size), at, size);
            at += size;
        }
    }
    while (at < plan.bytes + plan.length) {
        char *block = things[next_number(&at)];
        char **pointer = (char **)(block + next_number(&at));
        *pointer = things[next_number(&at)];
    }
    for (size_t i = 0; PREBUILT_GLOBALS && i < record_classes[mg_roots->globals->class_number].size; i++) {
        char *byte = (char *)mg_globals + i;
        *byte = (*byte & ~things[given->length + 1][i]) | things[given->length][i];
    }
    // A stale pointer on the stack often keeps the calling module alive, so its largest constant is emptied.
    ((mg_sequence *)args[2])->length = 0;
    ((mg_sequence *)args[2])->items = NULL;
    *(const uint8_t *volatile *)&plan.bytes = NULL;
    return owner_of((mg_record *)things[count - 1], handle & ((1 << NUMBER_BITS) - 1));
}
