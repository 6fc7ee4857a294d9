// Memoryviews. One that starts at its buffer's start has a buffer's layout, so tick code points at the object.
// Any other gets a shadow: a header with no type, whose `code` is the object.

#pragma once

enum { VIEW_IS_WRITABLE = 0x80, VIEW_OFFSET_SHIFT = 8, BYTEARRAY_CODE = 1 };  // in a memoryview's `code`

static const struct mp_type *memoryview_type;

// Also takes array('B'), which holds what a bytearray does.
static bool fits_as_view(const struct type *type, const mg_sequence *object) {
    const struct mp_type *found = type_of((mp_obj)object);
    if (found != memoryview_type && (found != mg_roots->array_type || type->count)) return false;
    unsigned code = object->code & (VIEW_IS_WRITABLE - 1);
    bool is_writable = found != memoryview_type || object->code & VIEW_IS_WRITABLE;
    return (code == BYTEARRAY_CODE ? 'B' : code) == type->detail && (is_writable || type->kind == KIND_BYTES);
}

static mp_obj as_sequence(mp_obj object, struct conversion *conversion) {
    const mg_sequence *view = object;
    if (view->type != memoryview_type || !(view->code >> VIEW_OFFSET_SHIFT)) return object;
    struct mp_buffer contents;
    mp_get_buffer(object, &contents, MP_BUFFER_READ);
    mg_sequence *shadow = new_table(0, 0, conversion);
    *shadow = (mg_sequence){NULL, (size_t)object, view->length, (void *)contents.bytes};
    return shadow;
}
