// Lists. A real one holds each float on the heap, so one that ticks share is packed: the same object takes another
// type, and holds its items as tick code does. Set-up code goes on using it, through every reference that it has.
// A list that is compiled in keeps its items, and takes a type that refuses a change.

#pragma once

enum { MP_TYPE_COMPARES_WITH_OTHERS = 0x08, MP_TYPE_IS_ITERATOR = 0x80 };
enum { MP_OP_INPLACE_ADD = 14, MP_OP_OR = 22, MP_OP_CONTAINS = 36, MP_OP_REVERSE_OR = 37 };

#define MP_SENTINEL ((mp_obj)4)
#define LIST_SLOT(name) mp_type_list->slots[mp_type_list->name - 1]

// A packed list's `code` is the number of its items' type.
static struct list_type {
    struct mp_type type;
    const void *more_slots[5];
} packed_list_type, constant_list_type;
static struct mp_type list_iterator_type;

static bool is_own_list(mp_obj object) {
    return type_of(object) == &packed_list_type.type || type_of(object) == &constant_list_type.type;
}

static bool is_list(mp_obj object) {
    return type_of(object) == mp_type_list || is_own_list(object);
}

static char *packed_item(const mg_sequence *list, size_t index) {
    return (char *)list->items + index * types[list->code].size;
}

// Of any kind of list, or of a tuple.
static mp_obj list_item(const mg_sequence *list, size_t index) {
    if (list->type == mg_roots->tuple_type) return ((const struct mp_tuple *)list)->items[index];
    if (list->type != &packed_list_type.type) return ((mp_obj *)list->items)[index];
    return to_python(list->code, packed_item(list, index), true);
}

static mg_sequence *unpacked(const mg_sequence *list) {
    mg_sequence *copy = mp_new_list(list->length, NULL);
    for (size_t i = 0; i < list->length; i++) ((mp_obj *)copy->items)[i] = list_item(list, i);
    return copy;
}

// A failure leaves the list as it was.
static void pack(mg_sequence *list, unsigned item_type, const mg_sequence *contents, mp_qstr name) {
    struct conversion conversion = {name, .is_field = true};
    size_t length = contents->length, size = types[item_type].size;
    char *items = allocate(length * size + 1);
    for (size_t i = 0; i < length; i++) from_python(item_type, list_item(contents, i), items + i * size, &conversion);
    list->length = 0;  // for a tick that interrupts this
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    list->type = &packed_list_type;
    list->code = item_type;
    list->items = items;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    list->length = length;
}

static __attribute__((noreturn)) void refuse_constant_list(void) {
    throw(Q_TypeError, "this list is compiled in; copy it with list()");
}

// Takes in what was done to an `unpacked` copy.
static void repack(mg_sequence *list, const mg_sequence *copy) {
    if (list->type == &packed_list_type.type) return pack(list, list->code, copy, mp_type_list->name);
    if (copy->length != list->length) refuse_constant_list();
    for (size_t i = 0; i < list->length; i++) {
        if (list_item(copy, i) != list_item(list, i)) refuse_constant_list();
    }
}

static void print_list(const struct mp_print *print, mp_obj self, int style) {
    ((void (*)(const struct mp_print *, mp_obj, int))LIST_SLOT(print))(print, unpacked(self), style);
}

static mp_obj operate_on_list(int op, mp_obj self, mp_obj other) {
    if (op == MP_OP_CONTAINS) return NULL;  // so the interpreter iterates
    mg_sequence *copy = unpacked(self);
    if (op >= MP_OP_REVERSE_OR) return mp_binary_op(op - MP_OP_REVERSE_OR + MP_OP_OR, other, copy);
    mp_obj result = ((mp_obj (*)(int, mp_obj, mp_obj))LIST_SLOT(binary_op))(op, copy, is_own_list(other) ? unpacked(other) : other);
    if (op != MP_OP_INPLACE_ADD) return result;
    repack(self, copy);
    return self;
}

static mp_obj subscript_list(mg_sequence *list, mp_obj index, mp_obj value) {
    size_t at = MP_SMALL_INT_VALUE(index) + (MP_SMALL_INT_VALUE(index) < 0 ? list->length : 0);
    if (MP_IS_SMALL_INT(index) && at < list->length && value) {
        if (value == MP_SENTINEL) return list_item(list, at);
        if (list->type != &packed_list_type.type) refuse_constant_list();
        struct conversion conversion = {mp_type_list->name, .is_field = true};
        _Alignas(8) char converted[LIST_ITEM_BYTES];
        from_python(list->code, value, converted, &conversion);
        __builtin_memcpy(packed_item(list, at), converted, types[list->code].size);
        return mp_none;
    }
    mg_sequence *copy = unpacked(list);
    bool stores = value && value != MP_SENTINEL;
    mp_obj result = mp_subscript(copy, index, stores && is_own_list(value) ? unpacked(value) : value);
    if (value != MP_SENTINEL) repack(list, copy);
    return result;
}

struct list_method {
    struct function function;
    mp_qstr name;
};

static mp_obj call_list_method(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    mg_sequence *list = args[0], *copy = unpacked(list);
    mp_obj result = mp_call(mp_load_attr(copy, ((struct list_method *)self)->name), (n_args - 1) | n_kw << 8, args + 1);
    repack(list, copy);
    return result;
}

// Tables are often filled by this, which so converts only the new item.
static mp_obj append_to_list(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 2);
    mg_sequence *list = args[0];
    if (list->type != &packed_list_type.type) refuse_constant_list();
    struct conversion conversion = {mp_type_list->name, .is_field = true};
    size_t size = types[list->code].size, used = list->length * size;
    char *items = __builtin_memcpy(allocate(used + size), list->items, used);
    from_python(list->code, args[1], items + used, &conversion);
    list->items = items;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    list->length++;
    return mp_none;
}

static void list_attribute(mp_obj self, mp_qstr name, mp_obj *place) {
    if (place[0] || !find_entry(members_of(mp_type_list), MP_NAME(name))) return;
    struct list_method *method = allocate(sizeof *method);
    *method = (struct list_method){{&function_type, name == QSTR(Q_append) ? append_to_list : call_list_method}, name};
    place[0] = method;
    place[1] = self;
}

struct list_iterator {
    const struct mp_type *type;
    const mg_sequence *list;
    size_t next;
};

static mp_obj next_in_list(struct list_iterator *iterator) {
    return iterator->next < iterator->list->length ? list_item(iterator->list, iterator->next++) : NULL;
}

static mp_obj iterate_list(mp_obj self, struct list_iterator *room) {
    *room = (struct list_iterator){&list_iterator_type, self, 0};
    return room;
}

static __attribute__((unused)) void define_list_types(void) {
    mp_qstr name = mp_type_list->name;
    list_iterator_type = (struct mp_type){mp_type_type, MP_TYPE_IS_ITERATOR, name, .iter = 1, .slots = {next_in_list}};
    packed_list_type = constant_list_type = (struct list_type){
        {
            mp_type_type, MP_TYPE_COMPARES_WITH_OTHERS, name,
            .print = 1, .unary_op = 2, .binary_op = 3, .attr = 4, .subscr = 5, .iter = 6, .parent = 7,
            .slots = {print_list, LIST_SLOT(unary_op)},
        },
        {operate_on_list, list_attribute, subscript_list, iterate_list, mp_type_list},
    };
}

static mg_sequence *share_list(mg_sequence *list, unsigned item_type, mp_qstr name) {
    if (list->type == &constant_list_type.type) refuse_constant_list();
    if (list->type == mp_type_list) pack(list, item_type, list, name);
    if (list->code != item_type) {
        fail(Q_TypeError, "%q: ticks already use this as a list of %s", name, (uintptr_t)&labels[types[list->code].label], 0);
    }
    return list;
}

// A list that a tick wrote out is in the field itself. It becomes an object when set-up code first reads it.
static mp_obj read_list_field(unsigned type_number, char *field, mp_qstr name) {
    _Alignas(8) char before[FIELD_BYTES], converted[FIELD_BYTES];
    size_t size = types[type_number].size, same = 0;
    mp_obj value = to_python(type_number, __builtin_memcpy(before, field, size), true);
    if (type_of(value) != mp_type_list) return value;
    struct conversion conversion = {name, .is_field = true};
    from_python(type_number, value, converted, &conversion);
    while (same < size && ((volatile char *)field)[same] == before[same]) same++;
    if (same == size) __builtin_memcpy(field, converted, size);  // unless a tick has interrupted this
    return value;
}

static void fix_lists(mp_obj object) {
    mg_sequence *list = object;
    size_t length;
    if (type_of(object) == mg_roots->tuple_type) {
        length = ((struct mp_tuple *)object)->length;
    } else if (type_of(object) == mp_type_list) {
        length = list->length;
        list->type = &constant_list_type;
    } else {
        return;
    }
    for (size_t i = 0; i < length; i++) fix_lists(list_item(list, i));
}
