// A kernel's output is lost if the program ends without waiting for it.
#include <stdio.h>

__global__ void hi()
{
    printf("hi\n");
}

int main()
{
    hi<<<1, 2>>>();
}
