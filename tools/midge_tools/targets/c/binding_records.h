// Keeps the fields that tick code uses in one record for each instance, behind accessors that all classes share.
// The instance holds its record as the attribute `_midge_record`; its other attributes are ordinary.

#pragma once

static mp_obj library_name(unsigned module, unsigned name) {
    return mp_load_attr(mp_import(QSTR(module), mp_true, MP_SMALL_INT(0)), QSTR(name));
}

static void note_set(mg_record *record, const struct member *field, unsigned bit) {
    if (field->is_strict && !MG_IS_SET(record, bit)) record->missing--;
    MG_MARK_SET(record, bit);
}

static mg_record *new_record(unsigned class_number, mp_obj owner) {
    const struct record_class *cls = &record_classes[class_number];
    mg_record *record = allocate(cls->size);
    record->type = &record_type;
    record->owner = owner;
    record->class_number = class_number;
    for (unsigned bit = 0; bit < cls->field_count; bit++) {
        const struct member *field = &members[cls->first + bit];
        record->missing += field->is_strict;
        if (field->initial) {
            __builtin_memcpy((char *)record + field->offset, defaults[field->initial], types[field->type].size);
            note_set(record, field, bit);
        }
    }
    return record;
}

static struct mp_map *members_of(const struct mp_type *cls) {
    return (struct mp_map *)cls->slots[cls->locals_dict - 1];
}

// Null past the last.
static const struct mp_type *base_of(const struct mp_type *cls, size_t index) {
    if (!(cls->flags & MP_TYPE_IS_CLASS) || !cls->parent) return NULL;
    const struct mp_tuple *bases = cls->slots[cls->parent - 1];
    if (bases->type == mg_roots->tuple_type) return index < bases->length ? bases->items[index] : NULL;
    return index ? NULL : (const struct mp_type *)bases;
}

// The name of each class that `release` has let go of, or 0. Its objects stay usable, though an import makes it anew.
static uint16_t released_names[RECORD_COUNT + 1];

// Of the class, or of the nearest compiled class that it inherits from; or -1.
static int class_number_of(const struct mp_type *type) {
    for (int number = 0; number < RECORD_COUNT; number++) {
        if (mg_roots->classes[number] == type) return number;
    }
    for (int number = 0; RELEASES && type->flags & MP_TYPE_IS_CLASS && number < RECORD_COUNT; number++) {
        if (released_names[number] == type->name) return number;
    }
    int number = -1;
    for (size_t i = 0; SUBCLASSES && number < 0 && base_of(type, i); i++) number = class_number_of(base_of(type, i));
    return number;
}

static int find_member(const mg_record *record, mp_obj name);

// A subclass from outside the build runs its base's ticks, which would never see what it overrides.
static void require_no_override(const struct mp_type *cls, const mg_record *record) {
    if (cls == mg_roots->classes[record->class_number] || !(cls->flags & MP_TYPE_IS_CLASS)) return;
    const struct mp_map *own = members_of(cls);
    for (const struct mp_entry *entry = own->entries; entry < own->entries + own->capacity; entry++) {
        if (MP_IS_NAME(entry->key) && find_member(record, entry->key) >= 0) {
            fail(Q_TypeError, "%q overrides '%q', which is compiled in; build it with its base", cls->name, MP_NAME_VALUE(entry->key), 0);
        }
    }
    for (size_t i = 0; base_of(cls, i); i++) require_no_override(base_of(cls, i), record);
}

static mg_record *record_of(mp_obj object) {
    const struct mp_type *type = type_of(object);
    mp_obj key = MP_NAME(QSTR(Q__midge_record));
    if (type->flags & MP_TYPE_IS_CLASS) {
        const struct mp_map *instance = object;
        for (size_t i = 0; i < instance->capacity; i++) {
            if (instance->entries[i].key != key) continue;
            mg_record *record = instance->entries[i].value;
            if (type_of(record) != &record_type) continue;
            if (record->owner == object || (RELEASES && released_names[record->class_number])) return record;
        }
    }
    int class_number = class_number_of(type);
    if (class_number < 0) fail(Q_TypeError, "%q is not compiled; build it with its base", type->name, 0, 0);
    mp_obj arguments[] = {object, key, new_record(class_number, object)};
    if (SUBCLASSES) require_no_override(type, arguments[2]);
    mp_call(mg_roots->set_attribute, 3, arguments);
    return arguments[2];
}

static uint32_t name_hash(mp_obj name) {
    struct mp_buffer text;
    uint32_t hash = 0x811C9DC5;
    mp_get_buffer(name, &text, MP_BUFFER_READ);
    for (size_t i = 0; i < text.length; i++) hash = (hash ^ text.bytes[i]) * 0x01000193;
    return hash;
}

static int find_field(const struct record_class *cls, mp_qstr name) {
    for (int i = 0; i < cls->field_count; i++) {
        if (QSTR(members[cls->first + i].name) == name) return i;
    }
    return -1;
}

// The number of the class's field with that name; the number of its fields for a name that is compiled in; or -1.
static int find_member(const mg_record *record, mp_obj name) {
    if (!MP_IS_NAME(name)) throw(Q_TypeError, "use getattr and setattr");
    const struct record_class *cls = &record_classes[record->class_number];
    int bit = find_field(cls, MP_NAME_VALUE(name));
    if (bit >= 0) return bit;
    uint32_t hash = name_hash(name);
    for (unsigned i = 0; i < cls->hash_count; i++) {
        const struct short_hash *known = &name_hashes[cls->first_hash + i];
        if ((uint32_t)(known->high << 16 | known->middle << 8 | known->low) != hash >> 8) continue;
        return i < cls->alias_count ? find_field(cls, QSTR(FIRST_ALIAS + i)) : cls->field_count;
    }
    return -1;
}

// A tick may be an interrupt's callback.
static void copy_field(void *to, const void *from, size_t size) {
    if (TEARS) MG_WHOLE(__builtin_memcpy(to, from, size);) else __builtin_memcpy(to, from, size);
}

static void set_field(mg_record *record, unsigned bit, mp_obj value, mp_qstr name) {
    const struct member *field = &members[record_classes[record->class_number].first + bit];
    struct conversion conversion = {name, .is_field = true};
    _Alignas(8) char converted[FIELD_BYTES];  // so that a failure leaves the field as it was
    from_python(field->type, value, converted, &conversion);
    copy_field((char *)record + field->offset, converted, types[field->type].size);
    note_set(record, field, bit);
}

static void require_arguments(size_t n_args, size_t n_kw, size_t wanted) {
    if (n_args != wanted || n_kw) throw(Q_TypeError, "wrong number of arguments");
}

// __new__ makes the record at once, so that the first tick has nothing to allocate.
static mp_obj new_instance(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args > 0, 0, 1);
    return record_of(mp_call(mg_roots->new_object, 1, args))->owner;
}

static mp_obj read_list_field(unsigned type_number, char *field, mp_qstr name);

static mp_obj get_attribute(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 2);
    const mg_record *record = record_of(args[0]);
    const struct record_class *cls = &record_classes[record->class_number];
    int bit = find_member(record, args[1]);
    if (bit == cls->field_count && mg_roots->find_function) {
        mp_obj method = mp_call(library_name(Q_midge__parts, Q_find_method), 2, args);
        if (method != mp_none) return method;
    }
    if (bit < 0 || bit >= cls->field_count || !MG_IS_SET(record, bit)) {
        fail(Q_AttributeError, "'%q' object has no attribute '%q'", type_of(args[0])->name, MP_NAME_VALUE(args[1]), 0);
    }
    const struct member *field = &members[cls->first + bit];
    if (LISTS && types[field->type].kind == KIND_UNION) {
        return read_list_field(field->type, (char *)record + field->offset, MP_NAME_VALUE(args[1]));
    }
    _Alignas(8) char copy[TEARS ? FIELD_BYTES : 1];
    if (TEARS) copy_field(copy, (const char *)record + field->offset, types[field->type].size);
    return to_python(field->type, TEARS ? copy : (const char *)record + field->offset, true);
}

static __attribute__((noreturn)) void refuse_name(mp_qstr owner, mp_qstr name) {
    fail(Q_AttributeError, "%q.%q is compiled in", owner, name, 0);
}

static __attribute__((noreturn)) void refuse_change(const mp_obj *args) {
    refuse_name(type_of(args[0])->name, MP_NAME_VALUE(args[1]));
}

static mp_obj set_attribute(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 3);
    mg_record *record = record_of(args[0]);
    int bit = find_member(record, args[1]);
    bool is_sealed = bit >= record_classes[record->class_number].field_count;
    if (is_sealed || args[1] == MP_NAME(QSTR(Q__midge_record))) refuse_change(args);
    if (bit < 0) return mp_call(mg_roots->set_attribute, 3, args);
    set_field(record, bit, args[2], MP_NAME_VALUE(args[1]));
    // A default that stays in its class hides __getattr__. No tick assigns such a field, so a copy stays true.
    if (SUBCLASSES && members[record_classes[record->class_number].first + bit].initial) {
        mp_obj question[] = {(mp_obj)type_of(args[0]), args[1]};
        if (mp_call(mp_load_attr(mg_roots->builtins, QSTR(Q_hasattr)), 2, question) == mp_true) mp_call(mg_roots->set_attribute, 3, args);
    }
    return mp_none;
}

static mp_obj delete_attribute(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 2);
    if (find_member(record_of(args[0]), args[1]) >= 0 || args[1] == MP_NAME(QSTR(Q__midge_record))) refuse_change(args);
    mp_obj object_class = mp_load_attr(mg_roots->builtins, QSTR(Q_object));
    return mp_call(mp_load_attr(object_class, QSTR(Q___delattr__)), 2, args);
}
