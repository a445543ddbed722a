/* As much of vkd3d-compiler's command line as the `vkd3d` preset uses. Wine ships only the library. */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vkd3d_shader.h"

#define USAGE "usage: -x hlsl -b spirv-binary -p PROFILE -o OUTPUT INPUT, or --version"

/* The library leaves this to whatever links it. */
const char *const vkd3d_dbg_env_name = "VKD3D_SHADER_DEBUG";

static struct vkd3d_shader_code read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    struct stat status;
    char *bytes;

    if (!file || fstat(fileno(file), &status) || !(bytes = malloc(status.st_size + 1))
            || fread(bytes, 1, status.st_size, file) != (size_t)status.st_size)
        err(EXIT_FAILURE, "cannot read %s", path);
    fclose(file);
    return (struct vkd3d_shader_code){.code = bytes, .size = status.st_size};
}

static void write_file(const char *path, struct vkd3d_shader_code contents)
{
    FILE *file = fopen(path, "wb");

    if (!file || fwrite(contents.code, contents.size, 1, file) != 1 || fclose(file))
        err(EXIT_FAILURE, "cannot write %s", path);
}

static struct vkd3d_shader_code compile(const char *path, const char *profile)
{
    const struct vkd3d_shader_hlsl_source_info hlsl = {
        .type = VKD3D_SHADER_STRUCTURE_TYPE_HLSL_SOURCE_INFO,
        .entry_point = "main",
        .profile = profile,
    };
    const struct vkd3d_shader_compile_info request = {
        .type = VKD3D_SHADER_STRUCTURE_TYPE_COMPILE_INFO,
        .next = &hlsl,
        .source = read_file(path),
        .source_name = path,
        .source_type = VKD3D_SHADER_SOURCE_HLSL,
        .target_type = VKD3D_SHADER_TARGET_SPIRV_BINARY,
        .log_level = VKD3D_SHADER_LOG_INFO,
    };
    struct vkd3d_shader_code spirv;
    char *messages = NULL;
    int result = vkd3d_shader_compile(&request, &spirv, &messages);

    fputs(messages ? messages : "", stderr);
    if (result < 0)
    {
        fputs("Failed to compile shader.\n", stderr);
        exit(EXIT_FAILURE);
    }
    return spirv;
}

int main(int argc, char **argv)
{
    const char *from = "", *to = "", *profile = NULL, *output = NULL;
    int flag;

    if (argc == 2 && !strcmp(argv[1], "--version"))
    {
        puts(vkd3d_shader_get_version(NULL, NULL));
        return EXIT_SUCCESS;
    }
    while ((flag = getopt(argc, argv, "x:b:p:o:")) != -1)
    {
        switch (flag)
        {
            case 'x': from = optarg; break;
            case 'b': to = optarg; break;
            case 'p': profile = optarg; break;
            case 'o': output = optarg; break;
            default: errx(EXIT_FAILURE, USAGE);
        }
    }
    if (strcmp(from, "hlsl") || strcmp(to, "spirv-binary") || !profile || !output || optind + 1 != argc)
        errx(EXIT_FAILURE, USAGE);
    write_file(output, compile(argv[optind], profile));
    return EXIT_SUCCESS;
}
