// Converts between Python objects and the program's types. Nothing unchecked gets through to tick code.

#pragma once

#define QSTR(index) ((mp_qstr)mg_qstr_table[index])
#define MESSAGE_BYTES 128

struct conversion {
    mp_qstr name;                 // of the parameter or field, for messages
    char *scratch, *scratch_end;  // stack that tables may use instead of the heap
    bool may_round;               // an int that is given for a float
    bool is_field;                // so that tick code keeps a copy, and the original must not change
};

static mg_record *record_of(mp_obj object);
static int class_number_of(const struct mp_type *type);
static mp_obj class_object(unsigned class_number);
static bool fits_as_view(const struct type *type, const mg_sequence *object);
static mp_obj as_sequence(mp_obj object, struct conversion *conversion);
static bool is_list(mp_obj object);
static mp_obj list_item(const mg_sequence *list, size_t index);
static mg_sequence *share_list(mg_sequence *list, unsigned item_type, mp_qstr name);
static void fix_lists(mp_obj object);
static mp_obj owner_of(mg_record *record, unsigned class_number);

static __attribute__((noreturn)) void throw(unsigned exception, const char *message) {
    mp_raise(mp_load_attr(mg_roots->builtins, QSTR(exception)), message);
    __builtin_unreachable();
}

static void append(void *context, const char *text, size_t length) {
    char *message = context;
    size_t end = 0;
    while (message[end]) end++;
    while (length-- && end < MESSAGE_BYTES - 1) message[end++] = *text++;
    message[end] = 0;
}

// With the heap locked there is no room for a message, but the exception is still of the right class.
static __attribute__((noreturn)) void fail(unsigned exception, const char *format, mp_qstr a, uintptr_t b, mp_qstr c) {
    struct mp_print print = {mp_realloc(NULL, MESSAGE_BYTES, true), append};
    if (!print.context) throw(exception, "");
    *(char *)print.context = 0;
    mp_printf(&print, format, a, b, c);
    throw(exception, print.context);
}

static void *allocate(size_t size) {
    void *memory = mp_realloc(NULL, size, true);
    if (!memory) throw(Q_MemoryError, "memory allocation failed");
    return __builtin_memset(memory, 0, size);
}

static const struct mp_type *type_of(mp_obj object) {
    return MP_IS_POINTER(object) ? *(const struct mp_type **)object : mp_type_of(object);
}

// Each build has the library under a name of its own, which ends in _midge.
static bool is_of_library(const struct mp_type *cls) {
    struct mp_buffer name;
    mp_get_buffer(mp_load_attr((mp_obj)cls, QSTR(Q___module__)), &name, MP_BUFFER_READ);
    const char *wanted = "_midge.", *next = wanted;
    for (size_t i = 0; i < name.length && *next; i++) next = name.bytes[i] == *next ? next + 1 : wanted + (name.bytes[i] == *wanted);
    return !*next;
}

// Another build's copy of a @value class of the library. Fields are read by name, so their layouts need not agree.
static bool is_twin(const struct mp_type *found, const struct mp_type *own) {
    return found != own && own && found->name == own->name && is_of_library(found) && is_of_library(own);
}

static bool fits(const struct type *type, mp_obj object) {
    const struct roots *roots = mg_roots;
    const struct mp_type *found = type_of(object);
#ifdef MG_OUTSIDE
    if (type->kind == KIND_OUTSIDE) return !type->detail || mg_is_int(object);
#endif
    if (MG_VIEWS && type->kind >= KIND_ARRAY && type->kind <= KIND_BYTES) {
        if (fits_as_view(type, object)) return true;
        if (type->count || (type->kind == KIND_BYTES && type->detail != 'B')) return false;
    }
    if (LISTS && (type->kind == KIND_LIST || (type->kind == KIND_TABLE && type->count))) return is_list(object);
    if (LISTS && type->kind == KIND_TUPLE && type->detail) return false;
    switch (type->kind) {
        case KIND_NONE: return object == mp_none;
        case KIND_BOOL: return object == mp_true || object == mp_false || object == MP_SMALL_INT(0) || object == MP_SMALL_INT(1);
        case KIND_FLOAT: if (found == roots->float_type) return true;  // fall through
        case KIND_INT:
        case KIND_U32: return found == roots->int_type || object == mp_true || object == mp_false;
        case KIND_ARRAY: return found == roots->array_type && (uint8_t)((mg_sequence *)object)->code == type->detail;
        case KIND_BYTES: if (found == roots->bytes_type) return true;  // fall through
        case KIND_BYTEARRAY: return found == roots->bytearray_type;
        case KIND_TUPLE: return found == roots->tuple_type && ((struct mp_tuple *)object)->length == type->count;
        case KIND_TABLE: return found == roots->tuple_type;
        case KIND_VALUE: if (Q___module__ && is_twin(found, roots->classes[type->detail])) return true;  // fall through
        case KIND_RECORD: return found == roots->classes[type->detail] || ((SUBCLASSES || RELEASES) && class_number_of(found) == type->detail);
    }
    return false;
}

static uint32_t to_integer(mp_obj object, bool is_signed, mp_qstr name) {
    bool is_outside;
    if (MP_IS_SMALL_INT(object)) {
        intptr_t number = MP_SMALL_INT_VALUE(object);
        is_outside = is_signed ? number != (int32_t)number : number < 0 || (uintptr_t)number != (uint32_t)number;
        if (!is_outside) return number;
    } else {
        const mp_obj *limits = is_signed ? mg_roots->int_limits : mg_roots->u32_limits;
        is_outside = mp_binary_op(MP_OP_LESS, object, limits[0]) == mp_true
            || mp_binary_op(MP_OP_MORE, object, limits[1]) == mp_true;
    }
    if (is_outside) fail(Q_OverflowError, "%q does not fit in %s", name, (uintptr_t)(is_signed ? "an int" : "a U32"), 0);
    return mp_to_word(object, MP_NATIVE_UINT);
}

static void require_exact(mp_obj integer, const void *converted, mp_qstr name) {
    intptr_t number = MP_SMALL_INT_VALUE(integer);
    if (MP_IS_SMALL_INT(integer) && number == (int32_t)number) {
        if (mg_float_floor_int(number) == number) return;
    } else {
        mp_obj real = mp_load_element('f', converted, 0);
        if (mp_binary_op(MP_OP_EQUAL, mp_call((mp_obj)mg_roots->int_type, 1, &real), integer) == mp_true) return;
    }
    fail(Q_OverflowError, "%q: %s", name, (uintptr_t)&mg_inexact_text[1], 0);
}

static mg_record *complete_record(mp_obj object, unsigned class_number) {
    mg_record *record = record_of(object);
    if (record->class_number != class_number) throw(Q_TypeError, "the object is of another build");
    const struct member *fields = &members[record_classes[class_number].first];
    for (unsigned bit = 0; record->missing; bit++) {
        if (fields[bit].is_strict && !MG_IS_SET(record, bit)) {
            fail(Q_AttributeError, "%q.%q is not set", type_of(object)->name, QSTR(fields[bit].name), 0);
        }
    }
    return record;
}

static mg_sequence *new_table(size_t length, size_t item_size, struct conversion *conversion) {
    size_t size = (sizeof(mg_sequence) + length * item_size + 7) & ~(size_t)7;
    mg_sequence *table = (mg_sequence *)conversion->scratch;
    if (size <= (size_t)(conversion->scratch_end - conversion->scratch)) {
        conversion->scratch += size;
    } else {
        table = allocate(size);
    }
    table->length = length;
    table->items = table + 1;
    return table;
}

static void from_python(unsigned type_number, mp_obj object, char *out, struct conversion *conversion) {
    const struct type *type = &types[type_number];
    const struct member *parts = &members[type->first];
    if (type->kind == KIND_UNION) {
        for (unsigned tag = 0; tag < type->count; tag++) {
            if (fits(&types[parts[tag].type], object)) {
                *(uint16_t *)out = tag;
                return from_python(parts[tag].type, object, out + parts[tag].offset, conversion);
            }
        }
    }
    if (!fits(type, object)) {
        const char *label = &labels[type->label];  // the library's classes have none, and give their own names
        const struct mp_type *cls = *label ? NULL : mg_roots->classes[type->detail];
        const char *format = cls ? "%q: expected %q, got %q" : *label ? "%q: expected %s, got %q" : "%q: wrong type%s, %q";
        fail(Q_TypeError, format, conversion->name, cls ? cls->name : (uintptr_t)label, type_of(object)->name);
    }
    const struct mp_tuple *tuple = object;
    switch (type->kind) {
        case KIND_NONE: break;
        case KIND_BOOL: *(bool *)out = object == mp_true || object == MP_SMALL_INT(1); break;
        case KIND_INT:
        case KIND_U32: *(uint32_t *)out = to_integer(object, type->kind == KIND_INT, conversion->name); break;
        case KIND_FLOAT:
            mp_store_element('f', out, 0, object);
            if (!conversion->may_round && type_of(object) == mg_roots->int_type) require_exact(object, out, conversion->name);
            break;
#ifdef MG_OUTSIDE
        case KIND_OUTSIDE:
            if (!type->detail) {
                *(mp_obj *)out = mg_held(object);
            } else if ((uint64_t)(*(int64_t *)out = mg_unbox_int(object)) + (1ULL << 62) >= 1ULL << 63) {
                fail(Q_OverflowError, "%q does not fit in %s", conversion->name, (uintptr_t)"an int", 0);
            }
            break;
#endif
        case KIND_RECORD: *(mg_record **)out = complete_record(object, type->detail); break;
        case KIND_TUPLE:
        case KIND_VALUE:
            for (unsigned i = 0; i < type->count; i++) {
                mp_obj item = type->kind == KIND_TUPLE ? tuple->items[i] : mp_load_attr(object, QSTR(parts[i].name));
                from_python(parts[i].type, item, out + parts[i].offset, conversion);
            }
            if (type->kind == KIND_VALUE && conversion->is_field) ((struct mp_map *)object)->flags |= MP_MAP_IS_FIXED;
            break;
        case KIND_TABLE: {
            size_t item_size = types[type->detail].size;
            size_t length = LISTS && type->count ? ((mg_sequence *)object)->length : tuple->length;
            mg_sequence *table = *(mg_sequence **)out = new_table(length, item_size, conversion);
            for (size_t i = 0; i < length; i++) {
                mp_obj item = LISTS ? list_item(object, i) : tuple->items[i];
                from_python(type->detail, item, (char *)table->items + i * item_size, conversion);
            }
            break;
        }
        default:  // a buffer or a list
            if (LISTS && type->kind == KIND_LIST) {
                object = share_list(object, type->detail, conversion->name);
            } else if (MG_VIEWS) {
                object = as_sequence(object, conversion);
            }
            *(mp_obj *)out = object;
    }
}

// A @value that is copied from a field is fixed, since a change to the copy would be lost.
static mp_obj to_python(unsigned type_number, const char *in, bool is_field) {
    const struct type *type = &types[type_number];
    const struct member *parts = &members[type->first];
    switch (type->kind) {
        case KIND_NONE: return mp_none;
        case KIND_BOOL: return *(const bool *)in ? mp_true : mp_false;
        case KIND_INT: return mp_from_word((intptr_t) * (const int32_t *)in, MP_NATIVE_INT);
        case KIND_U32: return mp_from_word(*(const uint32_t *)in, MP_NATIVE_UINT);
        case KIND_FLOAT: return mp_load_element('f', in, 0);
#ifdef MG_OUTSIDE
        case KIND_OUTSIDE: return type->detail ? mg_box_int(*(const int64_t *)in) : mg_box_object(*(const mp_obj *)in);
#endif
        case KIND_RECORD: return owner_of(*(mg_record *const *)in, type->detail);
        case KIND_HIDDEN: throw(Q_AttributeError, "this part of a prebuilt object is only for tick code");
        case KIND_UNION: {
            const struct member *option = &parts[*(const uint16_t *)in];
            return to_python(option->type, in + option->offset, is_field);
        }
        case KIND_TUPLE: {
            struct mp_tuple *tuple = mp_new_tuple(type->count, NULL);
            for (unsigned i = 0; i < type->count; i++) tuple->items[i] = to_python(parts[i].type, in + parts[i].offset, is_field);
            return LISTS && type->detail ? (mp_obj)mp_new_list(tuple->length, tuple->items) : tuple;
        }
        case KIND_VALUE: {
            mp_obj cls = class_object(type->detail);
            if (!cls) fail(Q_RuntimeError, "import the module of %s first", (uintptr_t)&labels[type->label], 0, 0);
            mp_obj value = mp_call(mg_roots->new_object, 1, &cls);
            for (unsigned i = 0; i < type->count; i++) {
                mp_obj arguments[] = {value, MP_NAME(QSTR(parts[i].name)), to_python(parts[i].type, in + parts[i].offset, is_field)};
                mp_call(mg_roots->set_attribute, 3, arguments);
            }
            if (is_field) ((struct mp_map *)value)->flags |= MP_MAP_IS_FIXED;
            return value;
        }
    }
    mg_sequence *sequence = *(mg_sequence *const *)in;
    if (MG_VIEWS && type->kind != KIND_TABLE && !sequence->type && sequence->code) return (mp_obj)sequence->code;
    if (type->kind != KIND_TABLE) return sequence->type ? sequence : mp_new_bytes(sequence->items, sequence->length);
    struct mp_tuple *tuple = mp_new_tuple(sequence->length, NULL);
    for (size_t i = 0; i < sequence->length; i++) {
        tuple->items[i] = to_python(type->detail, (char *)sequence->items + i * types[type->detail].size, is_field);
    }
    return LISTS && type->count ? (mp_obj)mp_new_list(tuple->length, tuple->items) : tuple;
}
