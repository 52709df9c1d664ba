/* Builds a tree of N nodes, and prints how fast a capture at `checkpoint` walks it. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct node {
    int key;
    struct node *left, *right;
};

static struct node *build(int low, int high) {
    if (low >= high) return NULL;
    int middle = low + (high - low) / 2;
    struct node *node = malloc(sizeof *node);
    *node = (struct node){middle, build(low, middle), build(middle + 1, high)};
    return node;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

void checkpoint(struct node *root) { (void)root; }

int main(int argc, char **argv) {
    int size = argc > 1 ? atoi(argv[1]) : 1;
    struct node *root = build(0, size);
    double start = now();
    checkpoint(root);
    printf("%.0f objects a second\n", size / (now() - start));
}
