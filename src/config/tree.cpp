/* toml++ parses, and its document is copied into plain nodes. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include <toml++/toml.h>

extern "C" {
#include "src/config/tree.h"
}
#include "src/config/toml_memory.h"

namespace
{

constexpr int max_depth = 12;

template <typename T>
T *allocate(arena *arena, size_t count, decltype(arena_alloc) from = arena_alloc)
{
	if (void *memory = from(arena, count * sizeof(T)))
		return static_cast<T *>(memory);
	throw std::bad_alloc();
}

char *copy_of(arena *arena, std::string_view text, decltype(arena_alloc) from = arena_alloc)
{
	char *copy = allocate<char>(arena, text.size() + 1, from);

	text.copy(copy, text.size());
	return copy;
}

/* A NUL would end the name early, and so turn an unknown key into a known one. */
const char *name_of(arena *arena, std::string_view key)
{
	char *name = copy_of(arena, key);

	for (size_t i = 0; i < key.size(); i++)
		if (!name[i])
			name[i] = '?';
	return name;
}

std::string_view trimmed(std::string_view text)
{
	constexpr std::string_view blank = " \t\r\n";
	size_t first = text.find_first_not_of(blank);

	if (first == std::string_view::npos)
		return "";
	return text.substr(first, text.find_last_not_of(blank) - first + 1);
}

position start_of(const toml::source_region &source)
{
	return {source.begin.line, source.begin.column};
}

int64_t unix_time(const toml::date_time &when, toml::time_offset offset)
{
	tm fields = {};

	fields.tm_year = when.date.year - 1900;
	fields.tm_mon = when.date.month - 1;
	fields.tm_mday = when.date.day;
	fields.tm_hour = when.time.hour;
	fields.tm_min = when.time.minute - offset.minutes;
	fields.tm_sec = when.time.second;
	return timegm(&fields);
}

void convert_value(arena *arena, const toml::node &from, node *to)
{
	if (const auto *string = from.as_string()) {
		std::string_view text = trimmed(string->get());

		to->type = NODE_STRING;
		to->text = copy_of(arena, text, arena_alloc_secret);
		to->count = text.size();
	} else if (const auto *integer = from.as_integer()) {
		to->type = NODE_INTEGER;
		to->number = integer->get();
	} else if (const auto *boolean = from.as_boolean()) {
		to->type = NODE_BOOLEAN;
		to->number = boolean->get();
	} else if (const auto *time = from.as_date_time()) {
		if (auto offset = time->get().offset) {
			to->type = NODE_TIME;
			to->number = unix_time(time->get(), *offset);
		}
	}
}

void convert(arena *arena, const toml::node &from, node *to, int depth)
{
	to->at = start_of(from.source());
	if (depth > max_depth)
		return;
	if (const auto *table = from.as_table()) {
		to->type = NODE_TABLE;
		to->children = allocate<node>(arena, table->size());
		for (const auto &[key, value] : *table) {
			node *child = &to->children[to->count++];

			child->name = name_of(arena, key.str());
			child->name_at = start_of(key.source());
			convert(arena, value, child, depth + 1);
		}
	} else if (const auto *array = from.as_array()) {
		to->type = NODE_ARRAY;
		to->children = allocate<node>(arena, array->size());
		for (const auto &value : *array) {
			node *child = &to->children[to->count++];

			child->name = to->name;
			child->name_at = start_of(value.source());
			convert(arena, value, child, depth + 1);
		}
	} else {
		convert_value(arena, from, to);
	}
}

} // namespace

const node *tree_parse(arena *arena, const char *text, size_t bytes, syntax_error *error)
{
	const locked_allocations locked;

	try {
		toml::table document = toml::parse(std::string_view(text, bytes));
		node *root = allocate<node>(arena, 1);

		root->name = "";
		convert(arena, document, root, 0);
		root->at = root->name_at = {1, 1};
		return root;
	} catch (const toml::parse_error &failure) {
		error->at = start_of(failure.source());
		snprintf(error->text, sizeof(error->text), "%s", failure.what());
	} catch (const std::exception &) {
		*error = {{1, 1}, "there is not enough memory to parse the file"};
	}
	return nullptr;
}
