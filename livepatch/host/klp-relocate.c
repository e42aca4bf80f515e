// SPDX-License-Identifier: GPL-2.0
/*
 * klp-relocate ALLOWLIST MODULE
 *
 * Rewrites MODULE in place so that the livepatch core resolves its references to the
 * unexported symbols in ALLOWLIST, one name a line. The format that results is described
 * in the kernel's Documentation/livepatch/module-elf-format.rst.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "elf-file.h"

#define SHN_LIVEPATCH		0xff20
#define SHF_RELA_LIVEPATCH	0x00100000

static struct elf_file module;

static void *must(void *result)
{
	if (!result)
		die("cannot rewrite %s: %s", module.label, elf_errmsg(-1));
	return result;
}

static bool allowed(FILE *allowlist, const char *name)
{
	char entry[512];

	rewind(allowlist);
	while (fscanf(allowlist, "%511s", entry) == 1)
		if (!strcmp(entry, name))
			return true;
	return false;
}

/* Appends prefix + name + suffix to a string table and returns its offset. */
static size_t add_string(size_t table, const char *prefix, const char *name, const char *suffix)
{
	Elf_Scn *section = must(elf_getscn(module.elf, table));
	Elf_Data *data = NULL;
	size_t offset = 0;
	char *string;

	if (asprintf(&string, "%s%s%s", prefix, name, suffix) < 0)
		die("out of memory");

	while ((data = elf_getdata(section, data)))
		offset += data->d_size;

	data = must(elf_newdata(section));
	data->d_buf = string;
	data->d_size = strlen(string) + 1;
	data->d_off = offset;
	data->d_align = 1;
	return offset;
}

static void require_livepatch(void)
{
	static const char tag[] = "livepatch=Y";
	Elf_Scn *section = elf_file_find(&module, ".modinfo");
	Elf_Data *info = section ? elf_file_data(&module, section) : NULL;

	if (!info || !info->d_size || !memmem(info->d_buf, info->d_size, tag, sizeof(tag)))
		die("%s is not a livepatch module", module.label);
}

/* The loader finds a signature at the very end of the file, and rewriting would break it. */
static void require_unsigned(void)
{
	static const char mark[] = "~Module signature appended~\n";
	char tail[sizeof(mark) - 1];

	if (pread(module.fd, tail, sizeof(tail), module.size - sizeof(tail)) == sizeof(tail) &&
	    !memcmp(tail, mark, sizeof(tail)))
		die("%s is signed already; convert it first, then sign it", module.label);
}

static void convert_symbols(Elf_Data *symbols, size_t names, FILE *allowlist)
{
	GElf_Sym symbol;

	for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_file_string(&module, names, symbol.st_name);

		if (symbol.st_shndx == SHN_LIVEPATCH)
			die("%s is converted already", module.label);
		if (symbol.st_shndx != SHN_UNDEF || !allowed(allowlist, name))
			continue;

		/* Position 0 makes the load fail if the kernel has two symbols of that name. */
		symbol.st_name = add_string(names, ".klp.sym.vmlinux.", name, ",0");
		symbol.st_shndx = SHN_LIVEPATCH;
		gelf_update_sym(symbols, i, &symbol);
	}
	elf_flagdata(symbols, ELF_C_SET, ELF_F_DIRTY);
}

/* Moves the relocations against converted symbols into a livepatch section. */
static void split_relocations(Elf_Scn *section, Elf_Data *symbols)
{
	GElf_Shdr header = elf_file_header(&module, section);
	Elf_Scn *target = elf_getscn(module.elf, header.sh_info);
	Elf_Data *data = elf_file_data(&module, section);
	size_t nr_kept = 0, nr_moved = 0;
	GElf_Rela *moved, rela;
	GElf_Sym symbol;

	if (!target)
		elf_file_damaged(&module, "relocations apply to a missing section");
	/* The loader ignores the relocations of debug information. */
	if (!(elf_file_header(&module, target).sh_flags & SHF_ALLOC))
		return;

	moved = must(malloc(data->d_size + 1));
	for (int i = 0; gelf_getrela(data, i, &rela); i++) {
		if (!gelf_getsym(symbols, GELF_R_SYM(rela.r_info), &symbol))
			elf_file_damaged(&module, "a relocation names a missing symbol");
		if (symbol.st_shndx == SHN_LIVEPATCH)
			moved[nr_moved++] = rela;
		else
			gelf_update_rela(data, nr_kept++, &rela);
	}
	if (!nr_moved) {
		free(moved);
		return;
	}
	data->d_size = nr_kept * sizeof(rela);
	elf_flagdata(data, ELF_C_SET, ELF_F_DIRTY);

	header.sh_name = add_string(module.section_names, ".klp.rela.vmlinux.",
				    elf_file_section_name(&module, target), "");
	header.sh_flags = SHF_RELA_LIVEPATCH | SHF_INFO_LINK | SHF_ALLOC;
	section = must(elf_newscn(module.elf));
	gelf_update_shdr(section, &header);

	data = must(elf_newdata(section));
	data->d_buf = moved;
	data->d_size = nr_moved * sizeof(rela);
	data->d_type = ELF_T_RELA;
	data->d_align = sizeof(rela.r_offset);
}

int main(int argc, char **argv)
{
	Elf_Scn *section;
	Elf_Data *symbols;
	size_t nr_sections;
	FILE *allowlist;

	if (argc != 3)
		die("usage: klp-relocate ALLOWLIST MODULE");
	allowlist = fopen(argv[1], "r");
	if (!allowlist)
		die("cannot open %s: %s", argv[1], strerror(errno));

	elf_file_open(&module, argv[2], argv[2], ET_REL, true);
	require_livepatch();
	require_unsigned();

	section = elf_file_find(&module, ".symtab");
	if (!section || elf_file_header(&module, section).sh_type != SHT_SYMTAB)
		die("%s has no symbol table", module.label);
	symbols = elf_file_data(&module, section);
	convert_symbols(symbols, elf_file_header(&module, section).sh_link, allowlist);

	/* Counted first, so that the loop does not meet the sections that it adds. */
	elf_getshdrnum(module.elf, &nr_sections);
	for (size_t i = 1; i < nr_sections; i++) {
		section = elf_getscn(module.elf, i);
		/* Sections move, so libelf has to hold all of them before it writes. */
		elf_getdata(section, NULL);
		if (elf_file_header(&module, section).sh_type == SHT_RELA)
			split_relocations(section, symbols);
	}

	if (elf_update(module.elf, ELF_C_WRITE) < 0)
		must(NULL);
	return 0;
}
