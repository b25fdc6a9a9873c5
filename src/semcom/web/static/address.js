// A view's form as the part of the address after "#", such as "text?sentence=Hello&snr=9", and back.

const isChoice = (field) => field.type === "checkbox";
const fieldsNamed = (form, name) => [...form.elements].filter((field) => field.name === name);
const names = (form) => new Set([...form.elements].map((field) => field.name).filter(Boolean));

export function parseAddress(hash) {
  const [view, ...query] = hash.slice(1).split("?");
  return { view, settings: new URLSearchParams(query.join("?")) };
}

/** A group of boxes with none ticked is written empty, since a setting that is left out means its default. */
export function addressOf(view, form) {
  const settings = new URLSearchParams(new FormData(form));
  for (const name of names(form)) if (!settings.has(name)) settings.set(name, "");
  return `#${view}?${settings}`;
}

/**
 * Sets the form's fields in their order, and returns the names of the settings that it could not obey.
 * `changed(name)` is called after each, since one field may decide which fields and choices follow.
 */
export function restore(form, settings, changed) {
  const refused = [];
  form.reset();
  const fields = names(form);
  for (const name of fields) {
    if (settings.has(name) && !assign(fieldsNamed(form, name), settings.getAll(name))) refused.push(name);
    changed(name);
    for (const added of names(form)) fields.add(added); // The loop goes on to these.
  }
  return [...refused, ...new Set([...settings.keys()].filter((name) => !fields.has(name)))];
}

function assign(fields, values) {
  if (isChoice(fields[0])) {
    for (const field of fields) field.checked = values.includes(field.value);
    return values.every((value) => !value || fields.some((field) => field.value === value));
  }
  const [field] = fields;
  const before = field.value;
  field.value = values[0];
  const obeyed = field.value === values[0] && field.validity.valid;
  if (!obeyed) field.value = before;
  return obeyed;
}
