/* Keeps Wine's desktop open. Otherwise each program that loads Intel's driver starts one, which holds on
   to that program's pipes for a second after its end. */
#include <stdio.h>
#include <windows.h>

int main(void) {
    GetDesktopWindow();
    puts("open");
    fflush(stdout);
    Sleep(INFINITE);
}
