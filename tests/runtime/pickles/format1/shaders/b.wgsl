#import lib
const N = 3;
