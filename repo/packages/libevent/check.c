#include <event2/event.h>
#include <stdio.h>

static void fire(evutil_socket_t fd, short what, void *message) { puts(message); }

int main(void) {
  struct event_base *base = event_base_new();
  struct timeval soon = {0, 1000};
  event_base_once(base, -1, EV_TIMEOUT, fire, "the timer fired", &soon);
  return event_base_dispatch(base) < 0;
}
