// Refuses the assignments to modules, classes and @values that compiled code would never see.
// An owner lists the hashes of its sealed names in `_midge_sealed`; with no list, all are sealed.

#pragma once

enum { SEAL_IS_VALUE = 1, SEAL_IS_WATCHED = 2 };

// MicroPython has no hook for an assignment to a class: it can only fix the whole class. So one that has variables
// of its own stays open, and each tick compares it with a copy.
struct watch {
    struct watch *next;
    const struct mp_type *cls;
    struct mp_map copy;
};

static struct mp_type sealed_module_type;
static const struct mp_type *module_type;

static mp_obj find_entry(const struct mp_map *map, mp_obj key) {
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].key == key) return map->entries[i].value;
    }
    return NULL;
}

static bool is_listed(const struct mp_map *owner, mp_obj name) {
    const mg_sequence *list = find_entry(owner, MP_NAME(QSTR(Q__midge_sealed)));
    if (!list) return true;
    uint32_t hash = name_hash(name);
    for (size_t at = 0; at < list->length; at += 4) {
        if (mg_load_bytes(list->items, at, 4, false) == hash) return true;
    }
    return false;
}

static mp_obj set_value_attribute(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 3);
    const struct mp_type *cls = type_of(args[0]);
    if (!(cls->flags & MP_TYPE_IS_CLASS) || !MP_IS_NAME(args[1])) throw(Q_TypeError, "use getattr and setattr");
    if (((struct mp_map *)args[0])->flags & MP_MAP_IS_FIXED) {
        fail(Q_AttributeError, "tick code has its own copy of this %q; make a new one, and set the whole field", cls->name, 0, 0);
    }
    if (find_entry(members_of(cls), args[1]) && is_listed(members_of(cls), args[1])) refuse_change(args);
    return mp_call(mg_roots->set_attribute, 3, args);
}

static const struct function value_hook = {&function_type, set_value_attribute};

static void fix_constants(const struct mp_map *owner, bool is_whole);

static void fix_values(mp_obj object) {
    const struct mp_type *type = type_of(object);
    if (type == mg_roots->tuple_type) {
        const struct mp_tuple *tuple = object;
        for (size_t i = 0; i < tuple->length; i++) fix_values(tuple->items[i]);
    } else if (type->flags & MP_TYPE_IS_CLASS && find_entry(members_of(type), MP_NAME(QSTR(Q___setattr__))) == &value_hook) {
        struct mp_map *value = object;
        if (value->flags & MP_MAP_IS_FIXED) return;
        value->flags |= MP_MAP_IS_FIXED;
        fix_constants(value, true);
    }
}

static void fix_constants(const struct mp_map *owner, bool is_whole) {
    for (const struct mp_entry *entry = owner->entries; entry < owner->entries + owner->capacity; entry++) {
        if (MP_IS_NAME(entry->key) && (is_whole || is_listed(owner, entry->key))) fix_values(entry->value);
    }
}

static void module_attribute(mp_obj self, mp_qstr name, mp_obj *place) {
    if (place[0]) {
        const struct mp_map *globals = ((struct mp_module *)self)->globals;
        const struct mp_type *stored = place[1] ? type_of(place[1]) : NULL;
        bool is_import = stored && stored->name == module_type->name;  // of a package's module, which any image may have sealed
        bool is_same = place[1] && place[1] == find_entry(globals, MP_NAME(name));
        if (!is_import && !is_same && is_listed(globals, MP_NAME(name))) refuse_name(module_type->name, name);
    }
    ((mp_attribute_slot *)module_type->slots[module_type->attr - 1])(self, name, place);
}

// Each entry of `one` that `other` does not have in the same place.
static void check_entries(const struct watch *watch, const struct mp_map *one, const struct mp_map *other) {
    for (size_t i = 0; i < one->capacity; i++) {
        struct mp_entry entry = one->entries[i];
        if (i < other->capacity && other->entries[i].key == entry.key && other->entries[i].value == entry.value) continue;
        if (MP_IS_NAME(entry.key) && find_entry(other, entry.key) != entry.value && is_listed(&watch->copy, entry.key)) {
            refuse_name(watch->cls->name, MP_NAME_VALUE(entry.key));
        }
    }
}

static __attribute__((unused)) void check_watches(void) {
    for (const struct watch *watch = mg_roots->watches; watch; watch = watch->next) {
        check_entries(watch, members_of(watch->cls), &watch->copy);
        check_entries(watch, &watch->copy, members_of(watch->cls));
    }
}

static void seal_class(const struct mp_type *cls, unsigned flags) {
    struct mp_map *members = members_of(cls);
    if (members->flags & MP_MAP_IS_FIXED) return;  // its module has been imported again
    if (flags & SEAL_IS_VALUE) mp_store_attr((mp_obj)cls, QSTR(Q___setattr__), (mp_obj)&value_hook);
    fix_constants(members, false);
    if (WATCHES && flags & SEAL_IS_WATCHED) {
        size_t size = members->capacity * sizeof *members->entries;
        struct watch *watch = allocate(sizeof *watch);
        *watch = (struct watch){mg_roots->watches, cls, *members};
        watch->copy.entries = __builtin_memcpy(allocate(size), members->entries, size);
        mg_roots->watches = watch;
    } else {
        members->flags |= MP_MAP_IS_FIXED;
    }
}

static mp_obj seal(mp_obj self, size_t n_args, size_t n_kw, const mp_obj *args) {
    require_arguments(n_args, n_kw, 2);
    const struct mp_type *type = type_of(args[0]);
    if (type == mp_type_type && ((const struct mp_type *)args[0])->flags & MP_TYPE_IS_CLASS) {
        seal_class(args[0], MP_SMALL_INT_VALUE(args[1]));
    } else if (type == (module_type = type_of(mg_roots->builtins))) {
        struct mp_module *module = args[0];
        sealed_module_type = (struct mp_type){
            mp_type_type, 0, type->name, .print = 1, .attr = 2, .slots = {type->slots[type->print - 1], module_attribute}
        };
        module->type = &sealed_module_type;
        fix_constants(module->globals, false);
    } else if (LISTS) {
        fix_lists(args[0]);
    }
    return mp_none;
}
