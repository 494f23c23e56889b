#include <stdio.h>

#include <readline/history.h>

int main(void) {
    using_history();
    add_history("first line");
    puts(history_get(history_base)->line);
    return 0;
}
